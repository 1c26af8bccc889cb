# How much load can the server take? The verdict names the first stage that breaks a limit.
targets:
  server:
    url: http://127.0.0.1:8000
gates:
  load:
    stages:
      - {concurrency: 1, duration: 1m}
      - {concurrency: 4, duration: 1m}
      - {concurrency: 16, duration: 2m}
      - {concurrency: 64, duration: 2m}
      - {concurrency: 256, duration: 2m}
    prompt_tokens: 512
    max_tokens: 128
    slo: {ttft_p99: 2s, tpot_p99: 50ms}
