apiVersion: v2
name: fumehood
description: A self-hosted code interpreter for AI applications
type: application
version: 0.1.0
appVersion: "0.1.0"
# The first version in which hostUsers and procMount need no feature gate.
kubeVersion: ">=1.33.0-0"
