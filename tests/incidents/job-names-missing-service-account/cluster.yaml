apiVersion: v1
kind: List
items:
- {apiVersion: v1, kind: Node, metadata: {name: node-a, labels: {kubernetes.io/hostname: node-a}}, status: {allocatable: {cpu: 4, memory: 16Gi, pods: 110}, nodeInfo: {kubeletVersion: v1.34.3}}}
- {apiVersion: v1, kind: Node, metadata: {name: node-b, labels: {kubernetes.io/hostname: node-b}}, status: {allocatable: {cpu: 4, memory: 16Gi, pods: 110}, nodeInfo: {kubeletVersion: v1.34.3}}}
- apiVersion: batch/v1
  kind: Job
  metadata: {name: seed-data, namespace: ledger}
  spec:
    completions: 1
    parallelism: 1
    template: {spec: {serviceAccountName: seeder, restartPolicy: Never, containers: [{name: seed, image: example/seed:1}]}}
  status: {}
- apiVersion: v1
  kind: Event
  metadata: {name: seed-data.1, namespace: ledger}
  involvedObject: {kind: Job, name: seed-data, namespace: ledger}
  reason: FailedCreate
  source: {component: job-controller}
  lastTimestamp: '2026-03-10T08:55:00Z'
  message: 'Error creating: pods "seed-data-" is forbidden: error looking up service account ledger/seeder: serviceaccount "seeder" not found'
