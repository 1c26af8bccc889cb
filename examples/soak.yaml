# A working day of steady traffic: metrale-load run examples/soak.yaml --metrics 9646
targets:
  server:
    url: http://127.0.0.1:8000
gates:
  load:
    stages:
      - {rate: 20, duration: 8h}
    prompt_tokens: [200, 800, 3000]
    shared_prefix: 500
    max_tokens: 256
    slo: {ttft_p99: 2s, tpot_p99: 50ms, error_rate: 0.001}
