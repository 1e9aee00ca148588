# Every pod runs, and something is waiting to go wrong for each workload of shop.
apiVersion: v1
kind: List
items:
- apiVersion: v1
  kind: Node
  metadata: {name: main-1, labels: {pool: main, kubernetes.io/hostname: main-1, topology.kubernetes.io/zone: east}}
  status: {allocatable: {cpu: 8, memory: 32Gi, pods: 20}}
- apiVersion: v1
  kind: Node
  metadata: {name: main-2, labels: {pool: main, kubernetes.io/hostname: main-2, topology.kubernetes.io/zone: east}}
  status: {allocatable: {cpu: 8, memory: 32Gi, pods: 20}}
- apiVersion: v1
  kind: Node
  metadata: {name: main-3, labels: {pool: main, kubernetes.io/hostname: main-3, topology.kubernetes.io/zone: west}}
  status: {allocatable: {cpu: 5, memory: 32Gi, pods: 20}}
- apiVersion: v1
  kind: Node
  metadata: {name: gpu-1, labels: {pool: gpu, kubernetes.io/hostname: gpu-1, topology.kubernetes.io/zone: east}}
  spec: {taints: [{key: nvidia.com/gpu, effect: NoSchedule}]}
  status: {allocatable: {cpu: 4, memory: 32Gi, pods: 20, nvidia.com/gpu: 4}}
- apiVersion: apps/v1
  kind: StatefulSet
  metadata: {name: db, namespace: shop}
  spec:
    replicas: 1
    selector: {matchLabels: {app: db}}
    template:
      metadata: {labels: {app: db}}
      spec: &db
        containers: [{name: main, image: app, resources: {requests: {cpu: 1}}}]
        nodeSelector: {disk: ssd}
- apiVersion: v1
  kind: Pod
  metadata: {name: db-0, namespace: shop, labels: {app: db}, ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: db, controller: true}]}
  spec: {<<: *db, nodeName: main-1}
  status: {phase: Running}
- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web, namespace: shop}
  spec:
    replicas: 3
    selector: {matchLabels: {app: web}}
    template:
      metadata: {labels: {app: web}}
      spec: &web
        containers: [{name: main, image: app, resources: {requests: {cpu: 1}}}]
        affinity:
          podAntiAffinity:
            requiredDuringSchedulingIgnoredDuringExecution:
            - {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: web}}}
- apiVersion: v1
  kind: Pod
  metadata: {name: web-0, namespace: shop, labels: {app: web, pod-template-hash: v1}, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web-v1, controller: true}]}
  spec: {<<: *web, nodeName: main-1}
  status: {phase: Running}
- apiVersion: v1
  kind: Pod
  metadata: {name: web-1, namespace: shop, labels: {app: web, pod-template-hash: v1}, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web-v1, controller: true}]}
  spec: {<<: *web, nodeName: main-2}
  status: {phase: Running}
- apiVersion: v1
  kind: Pod
  metadata: {name: web-2, namespace: shop, labels: {app: web, pod-template-hash: v1}, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web-v1, controller: true}]}
  spec: {<<: *web, nodeName: main-3}
  status: {phase: Running}
- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: cart, namespace: shop}
  spec:
    replicas: 2
    selector: {matchLabels: {app: cart}}
    template:
      metadata: {labels: {app: cart}}
      spec: &cart
        containers: [{name: main, image: app, resources: {requests: {cpu: 2}}}]
- apiVersion: v1
  kind: Pod
  metadata: {name: cart-0, namespace: shop, labels: {app: cart, pod-template-hash: v1}, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: cart-v1, controller: true}]}
  spec: {<<: *cart, nodeName: main-2}
  status: {phase: Running}
- apiVersion: v1
  kind: Pod
  metadata: {name: cart-1, namespace: shop, labels: {app: cart, pod-template-hash: v1}, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: cart-v1, controller: true}]}
  spec: {<<: *cart, nodeName: main-2}
  status: {phase: Running}
- apiVersion: policy/v1
  kind: PodDisruptionBudget
  metadata: {name: cart, namespace: shop}
  spec: {selector: {matchLabels: {app: cart}}, minAvailable: 2}
- apiVersion: apps/v1
  kind: DaemonSet
  metadata: {name: logs, namespace: shop}
  spec:
    selector: {matchLabels: {app: logs}}
    template:
      metadata: {labels: {app: logs}}
      spec: &logs
        containers: [{name: main, image: app, resources: {requests: {cpu: 100m}}}]
- apiVersion: v1
  kind: Pod
  metadata: {name: logs-0, namespace: shop, labels: {app: logs}, ownerReferences: [{apiVersion: apps/v1, kind: DaemonSet, name: logs, controller: true}]}
  spec: {<<: *logs, nodeName: main-1}
  status: {phase: Running}
- apiVersion: v1
  kind: Pod
  metadata: {name: logs-1, namespace: shop, labels: {app: logs}, ownerReferences: [{apiVersion: apps/v1, kind: DaemonSet, name: logs, controller: true}]}
  spec: {<<: *logs, nodeName: main-2}
  status: {phase: Running}
- apiVersion: v1
  kind: Pod
  metadata: {name: logs-2, namespace: shop, labels: {app: logs}, ownerReferences: [{apiVersion: apps/v1, kind: DaemonSet, name: logs, controller: true}]}
  spec: {<<: *logs, nodeName: main-3}
  status: {phase: Running}
- apiVersion: apps/v1
  kind: StatefulSet
  metadata: {name: train, namespace: shop}
  spec:
    replicas: 1
    selector: {matchLabels: {app: train}}
    template:
      metadata: {labels: {app: train}}
      spec: &train
        containers: [{name: main, image: app, resources: {requests: {cpu: 3, nvidia.com/gpu: 1}, limits: {nvidia.com/gpu: 1}}}]
        tolerations: [{key: nvidia.com/gpu, operator: Exists}]
- apiVersion: v1
  kind: Pod
  metadata: {name: train-0, namespace: shop, labels: {app: train}, ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: train, controller: true}]}
  spec: {<<: *train, nodeName: gpu-1}
  status: {phase: Running}
- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: docs, namespace: quiet}
  spec:
    replicas: 1
    selector: {matchLabels: {app: docs}}
    template:
      metadata: {labels: {app: docs}}
      spec: &docs
        containers: [{name: main, image: app, resources: {requests: {cpu: 10m}}}]
- apiVersion: v1
  kind: Pod
  metadata: {name: docs-0, namespace: quiet, labels: {app: docs, pod-template-hash: v1}, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: docs-v1, controller: true}]}
  spec: {<<: *docs, nodeName: main-3}
  status: {phase: Running}
