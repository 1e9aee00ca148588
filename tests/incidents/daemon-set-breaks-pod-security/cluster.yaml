apiVersion: v1
kind: List
items:
- {apiVersion: v1, kind: Node, metadata: {name: node-a, labels: {kubernetes.io/hostname: node-a}}, status: {allocatable: {cpu: 4, memory: 16Gi, pods: 110}, nodeInfo: {kubeletVersion: v1.34.3}}}
- {apiVersion: v1, kind: Node, metadata: {name: node-b, labels: {kubernetes.io/hostname: node-b}}, status: {allocatable: {cpu: 4, memory: 16Gi, pods: 110}, nodeInfo: {kubeletVersion: v1.34.3}}}
- {apiVersion: v1, kind: Namespace, metadata: {name: telemetry, labels: {pod-security.kubernetes.io/enforce: baseline}}}
- apiVersion: apps/v1
  kind: DaemonSet
  metadata: {name: log-tailer, namespace: telemetry}
  spec:
    selector: {matchLabels: {app: log-tailer}}
    template:
      metadata: {labels: {app: log-tailer}}
      spec:
        containers: [{name: tailer, image: example/tailer:3, securityContext: {privileged: true}}]
        volumes: [{name: node-logs, hostPath: {path: /var/log}}]
  status: {observedGeneration: 1, desiredNumberScheduled: 2, currentNumberScheduled: 0, numberReady: 0}
- apiVersion: v1
  kind: Event
  metadata: {name: log-tailer.1, namespace: telemetry}
  involvedObject: {kind: DaemonSet, name: log-tailer, namespace: telemetry}
  reason: FailedCreate
  source: {component: daemonset-controller}
  lastTimestamp: '2026-03-10T08:14:00Z'
  message: 'Error creating: pods "log-tailer-x8k2p" is forbidden: violates PodSecurity "baseline:latest": hostPath volumes (volume "node-logs"), privileged (container "tailer" must not set securityContext.privileged=true)'
