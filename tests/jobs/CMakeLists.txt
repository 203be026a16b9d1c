foreach(topic IN ITEMS data ddp exec images jobs)
  ratchet_end_to_end(${topic}_test.py)
endforeach()
