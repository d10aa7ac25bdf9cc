"""Reading `/metrics` with Prometheus' own parser."""

from prometheus_client.parser import text_string_to_metric_families


def parse_metrics(text):
    """Each value, by its name and its sorted labels as they are written."""
    found = {}
    for family in text_string_to_metric_families(text):
        for sample in family.samples:
            labels = ",".join(f'{name}="{value}"' for name, value in sorted(sample.labels.items()))
            found[f"{sample.name}{{{labels}}}" if labels else sample.name] = sample.value
    return found


def metrics_of(live):
    with live.client.exchange("GET", "/metrics") as response:
        return parse_metrics(response.read().decode())
