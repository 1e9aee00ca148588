apiVersion: v1
kind: List
items:
- apiVersion: v1
  kind: Node
  metadata: {name: gpu-a, uid: uid-gpu-a, creationTimestamp: '2026-02-01T09:00:00Z', labels: {kubernetes.io/hostname: gpu-a}}
  status:
    allocatable: {cpu: '32', memory: 128Gi, nvidia.com/gpu: '8', pods: '110'}
    nodeInfo: {kubeletVersion: v1.34.3}
- apiVersion: v1
  kind: Node
  metadata: {name: gpu-b, uid: uid-gpu-b, creationTimestamp: '2026-02-01T09:00:00Z', labels: {kubernetes.io/hostname: gpu-b}}
  status:
    allocatable: {cpu: '32', memory: 128Gi, nvidia.com/gpu: '8', pods: '110'}
    nodeInfo: {kubeletVersion: v1.34.3}
- apiVersion: v1
  kind: Node
  metadata: {name: gpu-c, uid: uid-gpu-c, creationTimestamp: '2026-02-01T09:00:00Z', labels: {kubernetes.io/hostname: gpu-c}}
  status:
    allocatable: {cpu: '32', memory: 128Gi, nvidia.com/gpu: '8', pods: '110'}
    nodeInfo: {kubeletVersion: v1.34.3}
- {apiVersion: v1, kind: Namespace, metadata: {name: lab, labels: {kubernetes.io/metadata.name: lab}}}
- {apiVersion: scheduling.volcano.sh/v1beta1, kind: Queue, metadata: {name: default}, spec: {weight: 1}, status: {state: Open}}
- apiVersion: scheduling.volcano.sh/v1beta1
  kind: PodGroup
  metadata: {name: fold, namespace: lab}
  spec: {minMember: 3, queue: default}
  status:
    phase: Unknown
    conditions:
    - {type: Scheduled, status: 'True', lastTransitionTime: '2026-03-10T06:00:00Z', reason: tasks in gang are ready to be scheduled}
    - type: Unschedulable
      status: 'True'
      lastTransitionTime: '2026-03-10T08:30:00Z'
      reason: NotEnoughResources
      message: '1/3 tasks in gang unschedulable: pod group is not ready, 1 Pending, 2 Running, 3 minAvailable; Pending: 1 Unschedulable'
- {apiVersion: scheduling.volcano.sh/v1beta1, kind: PodGroup, metadata: {name: sweep, namespace: lab}, spec: {minMember: 1, queue: default}, status: {phase: Running}}
- apiVersion: v1
  kind: Pod
  metadata: {name: fold-0, namespace: lab, uid: uid-fold-0, creationTimestamp: '2026-03-10T08:20:00Z', annotations: {scheduling.k8s.io/group-name: fold}}
  spec:
    schedulerName: volcano
    containers: [{name: main, image: 'example/train:3', resources: {requests: {nvidia.com/gpu: '8'}, limits: {nvidia.com/gpu: '8'}}}]
    nodeName: gpu-a
  status: {phase: Running}
- apiVersion: v1
  kind: Pod
  metadata: {name: fold-1, namespace: lab, uid: uid-fold-1, creationTimestamp: '2026-03-10T08:20:00Z', annotations: {scheduling.k8s.io/group-name: fold}}
  spec:
    schedulerName: volcano
    containers: [{name: main, image: 'example/train:3', resources: {requests: {nvidia.com/gpu: '8'}, limits: {nvidia.com/gpu: '8'}}}]
    nodeName: gpu-b
  status: {phase: Running}
- apiVersion: v1
  kind: Pod
  metadata: {name: sweep-0, namespace: lab, uid: uid-sweep-0, creationTimestamp: '2026-03-10T08:20:00Z', annotations: {scheduling.k8s.io/group-name: sweep}}
  spec:
    schedulerName: volcano
    containers: [{name: main, image: 'example/train:3', resources: {requests: {nvidia.com/gpu: '8'}, limits: {nvidia.com/gpu: '8'}}}]
    nodeName: gpu-c
  status: {phase: Running}
- apiVersion: v1
  kind: Pod
  metadata: {name: fold-2, namespace: lab, uid: uid-fold-2, creationTimestamp: '2026-03-10T08:20:00Z', annotations: {scheduling.k8s.io/group-name: fold}}
  spec:
    schedulerName: volcano
    containers: [{name: main, image: 'example/train:3', resources: {requests: {nvidia.com/gpu: '8'}, limits: {nvidia.com/gpu: '8'}}}]
  status:
    phase: Pending
    conditions: [{type: PodScheduled, status: 'False', reason: Unschedulable, message: '0/3 nodes are unavailable: 3 Insufficient nvidia.com/gpu.'}]
- apiVersion: v1
  kind: Pod
  metadata: {name: dns, namespace: kube-system, uid: uid-dns, creationTimestamp: '2026-02-01T09:00:00Z'}
  spec: {nodeName: gpu-a, containers: [{name: dns, image: 'example/dns:1'}]}
  status: {phase: Running}
