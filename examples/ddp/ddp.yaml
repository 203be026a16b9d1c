description: A network for Fashion-MNIST, trained by two processes on one worker.
run: python3 train.py --epochs 5
processes: 2
resources: {cpu: 2}
files: [train.py]
