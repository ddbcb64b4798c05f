"""The pretrained front end: Whisper as a small ONNX network, run on windows of speech."""
