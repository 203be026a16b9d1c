ratchet_library(scaling autoscaler.cpp catalogue.cpp roster.cpp sources.cpp)
target_link_libraries(ratchet_scaling PUBLIC ratchet::messages PRIVATE fmt::fmt)
