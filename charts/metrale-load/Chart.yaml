apiVersion: v2
name: metrale-load
description: Run a metrale-load plan from a master Job and a fleet of workers.
type: application
version: 0.1.0
appVersion: "0.1.0"
# The workers' Job needs backoffLimitPerIndex.
kubeVersion: ">=1.29.0-0"
