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
  - kind: DeviceClass
    metadata: {name: gpu.nvidia.com}
    spec: {selectors: [{cel: {expression: "device.driver == 'gpu.nvidia.com'"}}]}
  - kind: ResourceSlice
    metadata: {name: inference-1-gpu.nvidia.com}
    spec:
      driver: gpu.nvidia.com
      nodeName: inference-1
      pool: {name: inference-1, generation: 1, resourceSliceCount: 1}
      devices: &l4
        - {name: gpu-0, attributes: {productName: {string: NVIDIA L4}}, capacity: {memory: {value: 24Gi}}}
  - kind: ResourceSlice
    metadata: {name: inference-2-gpu.nvidia.com}
    spec:
      driver: gpu.nvidia.com
      nodeName: inference-2
      pool: {name: inference-2, generation: 1, resourceSliceCount: 1}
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
