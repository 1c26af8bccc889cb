"""Reads what Prometheus would."""

from prometheus_client.parser import text_string_to_metric_families


class Scraped:
    def __init__(self, text):
        self.text = text
        samples = [sample for family in text_string_to_metric_families(text) for sample in family.samples]
        self.values = {(each.name, frozenset(each.labels.items())): each.value for each in samples}

    def total(self, name, **labels):
        """The sum of our series of this name with these labels. There must be one."""
        name, wanted = f"metrale_load_{name}", set(labels.items())
        found = [value for (each, has), value in self.values.items() if each == name and wanted <= has]
        assert found, f"no {name} with {labels}"
        return sum(found)
