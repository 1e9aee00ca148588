apiVersion: v1
kind: List
items:
- apiVersion: v1
  kind: Node
  metadata: {name: work-1, uid: uid-work-1, creationTimestamp: '2026-02-01T09:00:00Z', labels: {kubernetes.io/hostname: work-1}}
  status:
    allocatable: {cpu: '32', memory: 128Gi, pods: '110'}
    nodeInfo: {kubeletVersion: v1.34.3}
- {apiVersion: v1, kind: Namespace, metadata: {name: render, labels: {kubernetes.io/metadata.name: render}}}
- {apiVersion: kueue.x-k8s.io/v1beta2, kind: ResourceFlavor, metadata: {name: plain}}
- apiVersion: kueue.x-k8s.io/v1beta2
  kind: ClusterQueue
  metadata: {name: promised}
  spec:
    cohortName: studio
    namespaceSelector: {}
    queueingStrategy: StrictFIFO
    resourceGroups: [{coveredResources: [cpu], flavors: [{name: plain, resources: [{name: cpu, nominalQuota: '20'}]}]}]
- apiVersion: kueue.x-k8s.io/v1beta2
  kind: ClusterQueue
  metadata: {name: leftovers}
  spec:
    cohortName: studio
    namespaceSelector: {}
    resourceGroups: [{coveredResources: [cpu], flavors: [{name: plain, resources: [{name: cpu, nominalQuota: '0'}]}]}]
- {apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {name: promised, namespace: render}, spec: {clusterQueue: promised}}
- {apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {name: leftovers, namespace: render}, spec: {clusterQueue: leftovers}}
- apiVersion: v1
  kind: Pod
  metadata:
    name: trailer
    namespace: render
    uid: uid-trailer
    creationTimestamp: '2026-03-10T08:01:00Z'
    labels: {kueue.x-k8s.io/managed: 'true', kueue.x-k8s.io/queue-name: promised}
  spec:
    containers: [{name: main, image: 'example/render:2', resources: {requests: {cpu: '10'}}}]
    nodeName: work-1
  status: {phase: Running}
- apiVersion: kueue.x-k8s.io/v1beta2
  kind: Workload
  metadata:
    name: pod-trailer-4c1d7
    namespace: render
    creationTimestamp: '2026-03-10T08:01:00Z'
    ownerReferences: [{apiVersion: v1, kind: Pod, name: trailer, uid: uid-trailer, controller: true}]
  spec:
    queueName: promised
    podSets: [{name: main, count: 1, template: {spec: {containers: [{name: main, resources: {requests: {cpu: '10'}}}]}}}]
  status:
    admission: {clusterQueue: promised, podSetAssignments: [{name: main, count: 1, flavors: {cpu: plain}, resourceUsage: {cpu: '10'}}]}
    conditions: [{type: QuotaReserved, status: 'True', reason: QuotaReserved}, {type: Admitted, status: 'True', reason: Admitted}]
- apiVersion: v1
  kind: Pod
  metadata:
    name: feature
    namespace: render
    uid: uid-feature
    creationTimestamp: '2026-03-10T08:02:00Z'
    labels: {kueue.x-k8s.io/managed: 'true', kueue.x-k8s.io/queue-name: promised}
  spec:
    containers: [{name: main, image: 'example/render:2', resources: {requests: {cpu: '20'}}}]
    schedulingGates: [{name: kueue.x-k8s.io/admission}]
  status: {phase: Pending}
- apiVersion: kueue.x-k8s.io/v1beta2
  kind: Workload
  metadata:
    name: pod-feature-4c1d7
    namespace: render
    creationTimestamp: '2026-03-10T08:02:00Z'
    ownerReferences: [{apiVersion: v1, kind: Pod, name: feature, uid: uid-feature, controller: true}]
  spec:
    queueName: promised
    podSets: [{name: main, count: 1, template: {spec: {containers: [{name: main, resources: {requests: {cpu: '20'}}}]}}}]
  status:
    conditions:
    - {type: QuotaReserved, status: 'False', reason: Pending, message: "couldn't assign flavors to pod set main: insufficient unused quota for cpu in flavor plain, 10 more needed"}
- apiVersion: v1
  kind: Pod
  metadata:
    name: thumbnails
    namespace: render
    uid: uid-thumbnails
    creationTimestamp: '2026-03-10T08:03:00Z'
    labels: {kueue.x-k8s.io/managed: 'true', kueue.x-k8s.io/queue-name: leftovers}
  spec:
    containers: [{name: main, image: 'example/render:2', resources: {requests: {cpu: '10'}}}]
    schedulingGates: [{name: kueue.x-k8s.io/admission}]
  status: {phase: Pending}
- apiVersion: kueue.x-k8s.io/v1beta2
  kind: Workload
  metadata:
    name: pod-thumbnails-4c1d7
    namespace: render
    creationTimestamp: '2026-03-10T08:03:00Z'
    ownerReferences: [{apiVersion: v1, kind: Pod, name: thumbnails, uid: uid-thumbnails, controller: true}]
  spec:
    queueName: leftovers
    podSets: [{name: main, count: 1, template: {spec: {containers: [{name: main, resources: {requests: {cpu: '10'}}}]}}}]
  status:
    conditions:
    - {type: QuotaReserved, status: 'False', reason: Pending, message: Workload no longer fits after processing another workload}
- apiVersion: v1
  kind: Pod
  metadata: {name: dns, namespace: kube-system, uid: uid-dns, creationTimestamp: '2026-02-01T09:00:00Z'}
  spec: {nodeName: work-1, containers: [{name: dns, image: 'example/dns:1'}]}
  status: {phase: Running}
