"""All that knows Locust. Only a Locust process may import these modules: Locust patches the standard library."""
