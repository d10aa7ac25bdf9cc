# Alerting rules for Prometheus. docs/monitoring.md explains the metrics.
groups:
  - name: gridherd
    rules:
      - alert: GridherdHasNoMaster
        expr: max(up{job="gridherd"}) == 0
        for: 2m
        annotations: {summary: "No master answers, or the token has expired. Running jobs carry on."}
      - alert: GridherdSpoolTrouble
        expr: gridherd_health{status!="ok"} == 1
        for: 1m
        annotations: {summary: "The master's health is {{ $labels.status }}. See master.log."}
      - alert: GridherdHasNoStandby
        expr: gridherd_standbys == 0
        for: 15m
        annotations: {summary: "No master is ready to take over."}
      - alert: GridherdHostDown
        expr: gridherd_host_up == 0
        for: 10m
        annotations: {summary: "{{ $labels.host }} takes no jobs. `gridherd status` says why."}
      - alert: GridherdRouteClosed
        expr: gridherd_route_up == 0
        for: 10m
        annotations: {summary: "The route {{ $labels.route }} takes no jobs. `gridherd doctor` says why."}
      - alert: GridherdSlowCommits
        expr: histogram_quantile(0.9, rate(gridherd_commit_seconds_bucket[10m])) > 0.5
        for: 15m
        annotations: {summary: "One commit in ten takes over half a second, and every command waits for them."}
