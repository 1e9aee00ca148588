# Three pending pods with a generic ephemeral volume: one owns its claim, one finds the claim of an earlier pod
# of its name, and one has none yet.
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
apiVersion: v1
kind: Node
metadata: {name: node-full, labels: {topology.kubernetes.io/zone: a}}
status: {allocatable: {cpu: '4', memory: 8Gi, pods: '110'}}
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: disk}
provisioner: disk.example.com
volumeBindingMode: WaitForFirstConsumer
allowedTopologies: [{matchLabelExpressions: [{key: topology.kubernetes.io/zone, values: [a]}]}]
---
apiVersion: storage.k8s.io/v1
kind: CSINode
metadata: {name: node-full}
spec: {drivers: [{name: disk.example.com, nodeID: full, allocatable: {count: 0}}]}
---
apiVersion: v1
kind: Pod
metadata: {name: owner, uid: owner}
spec:
  containers: [{name: main, image: 'example.com/app:1'}]
  volumes:
    - name: scratch
      ephemeral:
        volumeClaimTemplate:
          spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: owner-scratch
  ownerReferences: [{apiVersion: v1, kind: Pod, name: owner, uid: owner, controller: true}]
spec: {storageClassName: disk, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
apiVersion: v1
kind: Pod
metadata: {name: successor, uid: successor}
spec:
  containers: [{name: main, image: 'example.com/app:1'}]
  volumes:
    - name: scratch
      ephemeral:
        volumeClaimTemplate:
          spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: successor-scratch
  ownerReferences: [{apiVersion: v1, kind: Pod, name: successor, uid: earlier, controller: true}]
spec: {storageClassName: disk, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
apiVersion: v1
kind: Pod
metadata: {name: early, uid: early}
spec:
  containers: [{name: main, image: 'example.com/app:1'}]
  volumes:
    - name: scratch
      ephemeral:
        volumeClaimTemplate:
          spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
