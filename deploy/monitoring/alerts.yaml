groups:
  - name: tunebank
    rules:
      - alert: TunebankDown
        expr: up{job="tunebank"} == 0 or tunebank_readable == 0
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.instance }} answers no lookups, so compiles tune for themselves"}
      - alert: TunebankRefusesWrites
        expr: tunebank_writable == 0
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "The store of {{ $labels.instance }} is full, or failing"}
      - alert: TunebankDamaged
        expr: tunebank_call_errors_total{code="data_loss"} > 0
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.instance }} has met damaged data; run tunebank check"}
      - alert: TunebankDiskFillsUp
        expr: predict_linear(tunebank_disk_free_bytes[6h], 86400) < 0
        for: 1h
        labels: {severity: warning}
        annotations: {summary: "The disk of {{ $labels.instance }} will be full within a day"}
      - alert: TunebankSlowLookups
        expr: >-
          histogram_quantile(0.99, sum by (instance, le)
          (rate(tunebank_call_seconds_bucket{method=~"Lookup.*"}[5m]))) > 0.3
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "Lookups on {{ $labels.instance }} come near the clients' deadline"}
      - alert: TunebankRedisRefusals
        expr: rate(tunebank_redis_refusals_total[15m]) > 1
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "Stock PyTorch jobs are being refused, and cannot tell"}
