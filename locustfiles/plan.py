"""Run any plan: locust -f locustfiles/plan.py --headless --plan plan.yaml --out RUN_DIR"""

from metrale_load.swarm.hooks import Asker, install, planned

__all__ = ["Asker"]
install(planned)
