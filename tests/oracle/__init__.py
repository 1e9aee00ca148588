"""Real Kubernetes programs as a source of right answers. See README.md beside this file."""
