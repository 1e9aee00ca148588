apiVersion: v1
kind: List
items:
- {apiVersion: v1, kind: Node, metadata: {name: node-a, labels: {kubernetes.io/hostname: node-a}}, status: {allocatable: {cpu: 4, memory: 16Gi, pods: 110}, nodeInfo: {kubeletVersion: v1.34.3}}}
- {apiVersion: v1, kind: Node, metadata: {name: node-b, labels: {kubernetes.io/hostname: node-b}}, status: {allocatable: {cpu: 4, memory: 16Gi, pods: 110}, nodeInfo: {kubeletVersion: v1.34.3}}}
- {apiVersion: v1, kind: Service, metadata: {name: stamper-hook, namespace: stamper}, spec: {selector: {app: stamper}}}
- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: stamper, namespace: stamper}
  spec:
    replicas: 1
    selector: {matchLabels: {app: stamper}}
    template: {metadata: {labels: {app: stamper}}, spec: {containers: [{name: manager, image: example/stamper:2}]}}
  status: {observedGeneration: 3, unavailableReplicas: 1}
- apiVersion: apps/v1
  kind: ReplicaSet
  metadata:
    name: stamper-6c7d9
    namespace: stamper
    ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: stamper, controller: true}]
  spec:
    replicas: 1
    selector: {matchLabels: {app: stamper, pod-template-hash: 6c7d9}}
    template:
      metadata: {labels: {app: stamper, pod-template-hash: 6c7d9}}
      spec: {containers: [{name: manager, image: example/stamper:2}]}
  status: {observedGeneration: 3, replicas: 0}
- apiVersion: v1
  kind: Event
  metadata: {name: stamper-6c7d9.1, namespace: stamper}
  involvedObject: {kind: ReplicaSet, name: stamper-6c7d9, namespace: stamper}
  reason: FailedCreate
  source: {component: replicaset-controller}
  lastTimestamp: '2026-03-10T08:53:00Z'
  message: 'Error creating: Internal error occurred: failed calling webhook "pods.stamper.example.com": Post "https://stamper-hook.stamper.svc:443/mutate?timeout=10s": no endpoints available for service "stamper-hook"'
