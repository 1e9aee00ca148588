# The demo's objects that belong to no one node or workload.
kind: List
items:
  - {kind: PriorityClass, metadata: {name: best-effort}, value: -100}
  - {kind: PriorityClass, metadata: {name: batch}, value: -10}
  - {kind: PriorityClass, metadata: {name: training}, value: 1000}
  - {kind: PriorityClass, metadata: {name: system-cluster-critical}, value: 2000000000}
  - {kind: PriorityClass, metadata: {name: system-node-critical}, value: 2000001000}
  - kind: StorageClass
    metadata: {name: gp3, annotations: {storageclass.kubernetes.io/is-default-class: "true"}}
    provisioner: ebs.csi.aws.com
    volumeBindingMode: WaitForFirstConsumer
  - {kind: CSIDriver, metadata: {name: ebs.csi.aws.com}}
  - kind: Lease
    metadata: {name: kube-scheduler, namespace: kube-system}
    spec: {holderIdentity: control-plane-2, leaseDurationSeconds: 15, renewTime: "2026-03-12T09:30:00Z"}
  - kind: ResourceQuota
    metadata: {name: compute, namespace: research}
    spec: {hard: {requests.cpu: 8}}
    status: {hard: {requests.cpu: 8}, used: {requests.cpu: 8}}
  - kind: DeviceClass
    metadata: {name: gpu.nvidia.com}
    spec: {selectors: [{cel: {expression: "device.driver == 'gpu.nvidia.com'"}}]}
  - kind: ResourceSlice
    metadata: {name: ip-10-142-226-201.eu-central-1.compute.internal-gpu.nvidia.com}
    spec:
      driver: gpu.nvidia.com
      nodeName: ip-10-142-226-201.eu-central-1.compute.internal
      pool: {name: ip-10-142-226-201.eu-central-1.compute.internal, generation: 1, resourceSliceCount: 1}
      devices: &l4
        - {name: gpu-0, attributes: {productName: {string: NVIDIA L4}}, capacity: {memory: {value: 24Gi}}}
  - kind: ResourceSlice
    metadata: {name: ip-10-142-226-202.eu-central-1.compute.internal-gpu.nvidia.com}
    spec:
      driver: gpu.nvidia.com
      nodeName: ip-10-142-226-202.eu-central-1.compute.internal
      pool: {name: ip-10-142-226-202.eu-central-1.compute.internal, generation: 1, resourceSliceCount: 1}
      devices: *l4
  - kind: ResourceClaim
    metadata: {name: large-gpu, namespace: ml}
    spec:
      devices:
        requests:
          - name: gpu
            exactly:
              deviceClassName: gpu.nvidia.com
              selectors:
                - cel: {expression: "device.capacity['gpu.nvidia.com'].memory.compareTo(quantity('40Gi')) >= 0"}
---
apiVersion: karpenter.k8s.aws/v1
kind: EC2NodeClass
metadata: {name: default}
status:
  subnets: [{zone: eu-central-1a}, {zone: eu-central-1b}, {zone: eu-central-1c}]
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: payments}
spec:
  limits: {cpu: 24}
  template:
    spec:
      nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}
      requirements:
        - {key: kubernetes.io/arch, operator: In, values: [amd64]}
        - {key: karpenter.k8s.aws/instance-family, operator: In, values: [c6i]}
        - {key: karpenter.k8s.aws/instance-cpu, operator: Lt, values: ["17"]}
      taints: [{key: dedicated, value: payments, effect: NoSchedule}]
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: gpu}
spec:
  template:
    spec:
      nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}
      requirements:
        - {key: kubernetes.io/arch, operator: In, values: [amd64]}
        - {key: karpenter.k8s.aws/instance-family, operator: In, values: [g5]}
      taints: [{key: nvidia.com/gpu, value: present, effect: NoSchedule}]
---
apiVersion: karpenter.sh/v1
kind: NodeClaim
metadata:
  name: gpu-x7k2p
  creationTimestamp: "2026-03-12T09:29:10Z"
  labels:
    karpenter.sh/nodepool: gpu
    kubernetes.io/arch: amd64
    node.kubernetes.io/instance-type: g5.12xlarge
    topology.kubernetes.io/zone: eu-central-1b
spec:
  taints: [{key: nvidia.com/gpu, value: present, effect: NoSchedule}]
status:
  providerID: aws:///eu-central-1b/i-0a1b2c3d4e5f60718
  capacity: {cpu: 48, memory: 185Gi, nvidia.com/gpu: 4, pods: 58}
  allocatable: {cpu: 47810m, memory: 182Gi, nvidia.com/gpu: 4, pods: 58}
  conditions:
    - {type: Launched, status: "True"}
    - {type: Registered, status: Unknown, reason: NodeNotFound}
