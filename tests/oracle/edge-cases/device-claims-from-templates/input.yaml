# Claims made from a template are found through the pod's status. One fits a node, one fits none, and one pod's
# status says that it needs no claim after all.
apiVersion: v1
kind: Node
metadata: {name: node-a, labels: {topology.kubernetes.io/zone: a}}
status: {allocatable: {cpu: '4', memory: 8Gi, pods: '110'}}
---
apiVersion: v1
kind: Node
metadata: {name: node-b, labels: {topology.kubernetes.io/zone: b}}
status: {allocatable: {cpu: '4', memory: 8Gi, pods: '110'}}
---
apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata: {name: gpu}
spec: {}
---
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata: {name: node-a}
spec:
  driver: gpu.example.com
  nodeName: node-a
  pool: {name: node-a, generation: 1, resourceSliceCount: 1}
  devices: [{name: gpu-0}]
---
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata: {name: node-b}
spec:
  driver: gpu.example.com
  nodeName: node-b
  pool: {name: node-b, generation: 1, resourceSliceCount: 1}
  devices: [{name: gpu-0}, {name: gpu-1}]
---
apiVersion: v1
kind: Pod
metadata: {name: pair, uid: pair}
spec:
  containers: [{name: main, image: 'example.com/app:1'}]
  resourceClaims: [{name: gpu, resourceClaimTemplateName: gpus}]
status: {resourceClaimStatuses: [{name: gpu, resourceClaimName: pair-gpu}]}
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata:
  name: pair-gpu
  ownerReferences: [{apiVersion: v1, kind: Pod, name: pair, uid: pair, controller: true}]
spec: {devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu, count: 2}}]}}
---
apiVersion: v1
kind: Pod
metadata: {name: triple, uid: triple}
spec:
  containers: [{name: main, image: 'example.com/app:1'}]
  resourceClaims: [{name: gpu, resourceClaimTemplateName: gpus}]
status: {resourceClaimStatuses: [{name: gpu, resourceClaimName: triple-gpu}]}
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata:
  name: triple-gpu
  ownerReferences: [{apiVersion: v1, kind: Pod, name: triple, uid: triple, controller: true}]
spec: {devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu, count: 3}}]}}
---
apiVersion: v1
kind: Pod
metadata: {name: excused, uid: excused}
spec:
  containers: [{name: main, image: 'example.com/app:1'}]
  resourceClaims: [{name: gpu, resourceClaimTemplateName: gpus}]
status: {resourceClaimStatuses: [{name: gpu}]}
