# The demo's nodes and workloads. Nodes are numbered from 1 within their pool, and take the zones in
# turn. Their names are as long as real ones. A workload in a tainted pool selects and tolerates it.
# Ages are in seconds.
zones: [eu-central-1a, eu-central-1b, eu-central-1c]

pools:
  # NodeNumber needs names that end in a digit.
  - {name: general, size: 12, type: m6i.2xlarge, allocatable: {cpu: 7910m, memory: 30Gi}}
  - name: payments
    subnet: 187
    karpenter: true
    size: 6
    type: c6i.xlarge
    allocatable: {cpu: 3920m, memory: 7Gi}
    taint: {key: dedicated, value: payments, effect: NoSchedule}
  - name: batch
    subnet: 164
    size: 6
    type: m6a.4xlarge
    allocatable: {cpu: 15890m, memory: 60Gi}
    labels: {eks.amazonaws.com/capacityType: SPOT}
    taint: {key: spot, value: "true", effect: NoSchedule}
  - name: data
    subnet: 131
    size: 3
    type: r6id.2xlarge
    allocatable: {cpu: 7910m, memory: 61Gi}
    labels: {disktype: ssd}
    taint: {key: dedicated, value: data, effect: NoSchedule}
    cordoned: [3]
  - name: edge
    subnet: 108
    size: 3
    type: c6in.xlarge
    allocatable: {cpu: 3920m, memory: 7Gi}
    taint: {key: dedicated, value: edge, effect: NoSchedule}
  - name: gpu
    subnet: 219
    karpenter: true
    size: 3
    type: g5.12xlarge
    allocatable: {cpu: 47810m, memory: 182Gi, nvidia.com/gpu: 4}
    taint: &gpu {key: nvidia.com/gpu, value: present, effect: NoSchedule}
  - {name: inference, subnet: 226, size: 2, type: g6.4xlarge, allocatable: {cpu: 15890m, memory: 59Gi}, taint: *gpu}
  - name: system
    subnet: 242
    size: 3
    type: m6i.large
    allocatable: {cpu: 1930m, memory: 7Gi}
    taint: {key: CriticalAddonsOnly, value: "true", effect: NoSchedule}

apps:
  # Running
  - {kind: DaemonSet, name: kube-system/kube-proxy, requests: {cpu: 100m}, spec: &critical {priorityClassName: system-node-critical}}
  - {kind: DaemonSet, name: kube-system/aws-node, requests: {cpu: 50m}, spec: *critical}
  - {kind: DaemonSet, name: monitoring/aws-for-fluent-bit, requests: {cpu: 50m, memory: 64Mi}}
  - {kind: DaemonSet, name: edge/ingress-nginx-controller, pool: edge, requests: {cpu: 500m, memory: 512Mi}, hostPort: 443}
  - {kind: Deployment, name: kube-system/coredns, pool: system, nodes: [1, 2, 3], requests: {cpu: 100m, memory: 70Mi}, service: true, disruptionsAllowed: 1}
  - {kind: Deployment, name: kube-system/cluster-autoscaler, pool: system, nodes: [2], requests: {cpu: 100m, memory: 600Mi}}
  - {kind: Deployment, name: shop/api, nodes: [1, 2, 3, 4, 5, 6, 8, 9, 11, 12], age: 45, requests: {cpu: 750m, memory: 2Gi}, service: true, disruptionsAllowed: 2}
  - {kind: Deployment, name: shop/cart, nodes: [2, 4, 6, 9, 11, 12], requests: {cpu: 500m, memory: 1Gi}, service: true}
  - {kind: Deployment, name: shop/search, nodes: [1, 5, 6, 10], requests: {cpu: 2, memory: 8Gi}, imageMebibytes: 640, service: true}
  - {kind: Deployment, name: shop/thumbnails, nodes: [2, 4, 8, 8, 10], requests: {cpu: 1500m, memory: 1Gi}}
  - {kind: Deployment, name: shop/sessions, nodes: [7, 11], requests: {cpu: 1, memory: 14Gi}, service: true}
  - {kind: StatefulSet, name: monitoring/prometheus-kube-prometheus-stack-prometheus, nodes: [7], requests: {cpu: 2, memory: 15900Mi}, disk: 200Gi}
  - {kind: Deployment, name: shop/ledger, pool: payments, nodes: [4], requests: {cpu: 1900m, memory: 3Gi}, service: true}
  - {kind: Deployment, name: shop/fraud-check, pool: payments, nodes: [6, 6], requests: {cpu: 1200m, memory: 2Gi}}
  - {kind: Deployment, name: ml/embeddings, pool: gpu, nodes: [1, 1, 2, 3, 3], requests: {cpu: 6, memory: 24Gi, nvidia.com/gpu: 1}, imageMebibytes: 5200}
  - kind: Deployment
    name: analytics/crawler
    pool: batch
    nodes: [1, 1, 1, 2, 2, 2, 2, 3, 3, 4, 4, 4, 5, 5, 5, 6, 6, 6, 6]
    requests: {cpu: 3500m, memory: 6Gi}
    spec: {priorityClassName: best-effort}
  - kind: Deployment
    name: analytics/reports
    pool: batch
    nodes: [1, 3, 3, 4, 5]
    requests: {cpu: 4, memory: 12Gi}
    disruptionsAllowed: 0
    spec: {priorityClassName: batch}

  # Prefers spot, where there is no room.
  - kind: Deployment
    name: analytics/invoice-renderer
    nodes: [10]
    age: 150
    requests: {cpu: 2, memory: 1Gi}
    spec:
      tolerations: [{key: spot, value: "true", effect: NoSchedule}]
      affinity:
        nodeAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - {weight: 100, preference: {matchExpressions: [{key: eks.amazonaws.com/capacityType, operator: In, values: [SPOT]}]}}

  # Its namespace's quota is used up.
  - {kind: Deployment, name: research/hyperparameter-sweep, pool: inference, nodes: [1, 2], missing: 4, requests: {cpu: 4, memory: 8Gi}}

  # Fits, and has not been tried yet.
  - kind: StatefulSet
    name: shop/web
    nodes: [1, 5, 9]
    requests: {cpu: 500m, memory: 1Gi}
    imageMebibytes: 900
    service: true
    waiting: {age: 1}

  # Fits once lower priorities are evicted.
  - kind: Job
    name: ml/trainer
    pool: batch
    requests: {cpu: 8, memory: 24Gi}
    spec: {priorityClassName: training}
    waiting: {age: 2}

  # A scale-up that the pool has no CPU for, and its limit allows no more nodes.
  - kind: Deployment
    name: shop/checkout
    pool: payments
    nodes: [1, 2, 3, 5]
    requests: {cpu: 1500m, memory: 2Gi}
    service: true
    disruptionsAllowed: 0
    spec:
      initContainers:
        - {name: proxy, image: "registry.example.com/mesh/proxy:1.24", restartPolicy: Always, resources: {requests: {cpu: 500m, memory: 256Mi}}}
    waiting:
      pods: 12
      age: 380
      scheduler: "0/38 nodes are available: 1 node(s) were unschedulable, 12 node(s) didn't match Pod's node affinity/selector, 19 node(s) had untolerated taint(s), 6 Insufficient cpu. no new claims to deallocate, preemption: 0/38 nodes are available: 32 Preemption is not helpful for scheduling, 6 No preemption victims found for incoming pod."
      karpenter: [FailedScheduling, "Failed to schedule pod, all available instance types exceed limits for nodepool (NodePool=payments); did not tolerate taint (taint=nvidia.com/gpu=present:NoSchedule)"]

  # Its disk is in the zone of a cordoned node.
  - kind: StatefulSet
    name: data/postgres
    pool: data
    nodes: [1, 2]
    requests: {cpu: 2, memory: 16Gi}
    disk: 500Gi
    service: true
    disruptionsAllowed: 0
    waiting:
      age: 7900
      home: 3
      scheduler: "0/38 nodes are available: 1 node(s) were unschedulable, 12 node(s) didn't match Pod's node affinity/selector, 2 node(s) didn't match PersistentVolume's node affinity, 23 node(s) had untolerated taint(s). no new claims to deallocate, preemption: 0/38 nodes are available: 38 Preemption is not helpful for scheduling."

  # The same cordoned node keeps its zone's count at zero.
  - kind: Deployment
    name: data/indexer
    pool: data
    nodes: [1, 2]
    requests: {cpu: 1, memory: 4Gi}
    spec:
      topologySpreadConstraints:
        - {maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: indexer}}}
    waiting:
      age: 7850
      scheduler: "0/38 nodes are available: 1 node(s) were unschedulable, 12 node(s) didn't match Pod's node affinity/selector, 2 node(s) didn't match pod topology spread constraints, 23 node(s) had untolerated taint(s). no new claims to deallocate, preemption: 0/38 nodes are available: 2 No preemption victims found for incoming pod, 36 Preemption is not helpful for scheduling."

  # A rollout whose surge pod has no host of its own.
  - kind: Deployment
    name: edge/gateway
    pool: edge
    nodes: [1, 2, 3]
    requests: {cpu: 1, memory: 1Gi}
    service: true
    spec:
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: gateway}}}
    waiting:
      age: 1500
      rollout: true
      scheduler: "0/38 nodes are available: 1 node(s) were unschedulable, 12 node(s) didn't match Pod's node affinity/selector, 22 node(s) had untolerated taint(s), 3 node(s) didn't match pod anti-affinity rules. no new claims to deallocate, preemption: 0/38 nodes are available: 3 No preemption victims found for incoming pod, 35 Preemption is not helpful for scheduling."

  # Wants the port that ingress-nginx holds.
  - kind: Deployment
    name: edge/traefik
    pool: edge
    requests: {cpu: 250m, memory: 256Mi}
    hostPort: 443
    waiting:
      age: 2700
      scheduler: "0/38 nodes are available: 1 node(s) were unschedulable, 12 node(s) didn't match Pod's node affinity/selector, 22 node(s) had untolerated taint(s), 3 node(s) didn't have free ports for the requested pod ports. no new claims to deallocate, preemption: 0/38 nodes are available: 3 No preemption victims found for incoming pod, 35 Preemption is not helpful for scheduling."

  # Selects the spot pool without tolerating it.
  - kind: Deployment
    name: analytics/etl
    requests: {cpu: 1, memory: 2Gi}
    spec: {nodeSelector: {eks.amazonaws.com/capacityType: SPOT}}
    waiting:
      pods: 2
      age: 840
      scheduler: "0/38 nodes are available: 1 node(s) were unschedulable, 12 node(s) didn't match Pod's node affinity/selector, 25 node(s) had untolerated taint(s). no new claims to deallocate, preemption: 0/38 nodes are available: 38 Preemption is not helpful for scheduling."

  # A slip in a label's value.
  - kind: Deployment
    name: monitoring/kube-prometheus-stack-grafana
    requests: {cpu: 250m, memory: 512Mi}
    spec: {nodeSelector: {kubernetes.io/arch: amd46}}
    waiting:
      age: 3300
      scheduler: "0/38 nodes are available: 1 node(s) were unschedulable, 12 node(s) didn't match Pod's node affinity/selector, 25 node(s) had untolerated taint(s). no new claims to deallocate, preemption: 0/38 nodes are available: 38 Preemption is not helpful for scheduling."

  # One node has no memory left for it.
  - kind: DaemonSet
    name: monitoring/kube-prometheus-stack-prometheus-node-exporter
    requests: {cpu: 100m, memory: 512Mi}
    hostPort: 9100
    waiting:
      age: 19000
      home: 7
      scheduler: "0/38 nodes are available: 1 Insufficient memory, 37 node(s) didn't satisfy plugin(s) [NodeAffinity]. no new claims to deallocate, preemption: 0/38 nodes are available: 1 No preemption victims found for incoming pod, 37 Preemption is not helpful for scheduling."

  # Seven GPUs are free, and no four on one node. A node is on its way.
  - kind: Deployment
    name: ml/llm
    pool: gpu
    requests: {cpu: 16, memory: 96Gi, nvidia.com/gpu: 4}
    waiting:
      age: 1100
      scheduler: "0/38 nodes are available: 1 node(s) were unschedulable, 14 node(s) didn't match Pod's node affinity/selector, 20 node(s) had untolerated taint(s), 3 Insufficient nvidia.com/gpu. no new claims to deallocate, preemption: 0/38 nodes are available: 3 No preemption victims found for incoming pod, 35 Preemption is not helpful for scheduling."
      karpenter: [Nominated, "Pod should schedule on: nodeclaim/gpu-x7k2p"]

  # Its claim asks for a larger GPU than the pool has.
  - kind: Deployment
    name: ml/transcriber
    pool: inference
    requests: {cpu: 4, memory: 16Gi}
    spec: {resourceClaims: [{name: gpu, resourceClaimName: large-gpu}]}
    waiting:
      age: 600
      scheduler: "0/38 nodes are available: 1 node(s) were unschedulable, 15 node(s) didn't match Pod's node affinity/selector, 2 cannot allocate all claims, 20 node(s) had untolerated taint(s). still not schedulable, preemption: 0/38 nodes are available: 38 Preemption is not helpful for scheduling."

  # Waits for a queue's permission.
  - kind: Job
    name: ml/finetune
    pool: gpu
    requests: {cpu: 8, memory: 48Gi, nvidia.com/gpu: 2}
    spec: {schedulingGates: [{name: kueue.x-k8s.io/admission}]}
    waiting: {age: 4400}

  # Another scheduler's.
  - kind: Job
    name: analytics/spark-driver
    requests: {cpu: 1, memory: 4Gi}
    spec: {schedulerName: volcano}
    waiting: {age: 200}

  # Has a node, and cannot start.
  - {kind: Deployment, name: shop/recommender, nodes: [10], age: 540, requests: {cpu: 500m, memory: 2Gi}, stuck: ImagePullBackOff}
