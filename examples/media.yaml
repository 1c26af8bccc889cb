# Does every image reach the model? SmolVLM-256M on one CPU core, so allow 2 to 20 minutes.
#   tools/install llama-native llama-vision
#   metrale-load run examples/media.yaml
timeout: 20m
targets:
  smolvlm:
    url: http://127.0.0.1:18400
    serve: >-
      .tools/llama/bin/llama-server --host 127.0.0.1 --port 18400 -t 1 -c 16384 -np 4 --alias smolvlm
      -m .tools/models/smolvlm.gguf --mmproj .tools/models/smolvlm-mmproj.gguf
gates:
  media:
    concurrency: 4
    images: 8
    filler_tokens: 1000
