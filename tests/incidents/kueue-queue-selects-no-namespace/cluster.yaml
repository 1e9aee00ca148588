apiVersion: v1
kind: List
items:
- apiVersion: v1
  kind: Node
  metadata: {name: ci-1, uid: uid-ci-1, creationTimestamp: '2026-02-01T09:00:00Z', labels: {kubernetes.io/hostname: ci-1}}
  status:
    allocatable: {cpu: '16', memory: 64Gi, pods: '110'}
    nodeInfo: {kubeletVersion: v1.34.3}
- {apiVersion: v1, kind: Namespace, metadata: {name: builds, labels: {kubernetes.io/metadata.name: builds}}}
- {apiVersion: kueue.x-k8s.io/v1beta1, kind: ResourceFlavor, metadata: {name: any}}
- apiVersion: kueue.x-k8s.io/v1beta1
  kind: ClusterQueue
  metadata: {name: compilers}
  spec:
    flavorFungibility: {whenCanBorrow: Borrow, whenCanPreempt: TryNextFlavor}
    queueingStrategy: BestEffortFIFO
    resourceGroups: [{coveredResources: [pods], flavors: [{name: any, resources: [{name: pods, nominalQuota: '2'}]}]}]
  status: {conditions: [{type: Active, status: 'True', reason: Ready, message: Can admit new workloads}]}
- {apiVersion: kueue.x-k8s.io/v1beta1, kind: LocalQueue, metadata: {name: compile, namespace: builds}, spec: {clusterQueue: compilers}}
- apiVersion: batch/v1
  kind: Job
  metadata: {name: link-app, namespace: builds, uid: uid-link-app, creationTimestamp: '2026-03-10T08:00:00Z', labels: {kueue.x-k8s.io/queue-name: compile}}
  spec:
    suspend: true
    template: {spec: {restartPolicy: Never, containers: [{name: build, image: 'example/build:7', resources: {requests: {cpu: '2'}}}]}}
- apiVersion: kueue.x-k8s.io/v1beta1
  kind: Workload
  metadata:
    name: job-link-app-91e0a
    namespace: builds
    creationTimestamp: '2026-03-10T08:00:00Z'
    ownerReferences: [{apiVersion: batch/v1, kind: Job, name: link-app, uid: uid-link-app, controller: true}]
  spec:
    queueName: compile
    podSets: [{name: main, count: 1, template: {spec: {containers: [{name: build, image: 'example/build:7', resources: {requests: {cpu: '2'}}}]}}}]
  status:
    conditions:
    - {type: QuotaReserved, status: 'False', reason: Pending, message: "workload namespace doesn't match ClusterQueue selector"}
- apiVersion: v1
  kind: Pod
  metadata: {name: dns, namespace: kube-system, uid: uid-dns, creationTimestamp: '2026-02-01T09:00:00Z'}
  spec: {nodeName: ci-1, containers: [{name: dns, image: 'example/dns:1'}]}
  status: {phase: Running}
