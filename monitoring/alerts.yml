# For Prometheus's rule_files. Scrape the stations under the job name "shadeline".
groups:
  - name: shadeline
    rules:
      - alert: ShadelineDown
        expr: up{job="shadeline"} == 0
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.instance }} is stopped, or cannot be reached"}
      - alert: ShadelineFault
        expr: shadeline_state{state=~"fault|silent"} == 1
        for: 1m
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.instance }} is at fault or has hung; see its page"}
      - alert: ShadelineNotRejecting
        expr: shadeline_job_info{mode=~"shadow|bypass"}
        for: 15m
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.name }} is in {{ $labels.mode }}, so every part passes"}
      - alert: ShadelineLowYield
        expr: |
          sum by (instance) (increase(shadeline_parts_total{outcome="pass"}[15m]))
            / (sum by (instance) (increase(shadeline_parts_total[15m])) > 50) < 0.8
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} passes {{ $value | humanizePercentage }}"}
      - alert: ShadelineWarning
        expr: shadeline_warnings > 0
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} has a lasting warning; see its page"}
      - alert: ShadelineLampDrift
        expr: abs(shadeline_lamp_drift_ratio) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "Lamp {{ $labels.lamp }} of {{ $labels.instance }} has drifted; grading stops at 15%"}
      - alert: ShadelineRecordGaps
        expr: increase(shadeline_unrecorded_parts_total[15m]) > 0
        labels: {severity: warning}
        annotations: {summary: "Parts ran with no record at {{ $labels.instance }}"}
