# All that whynode reads. Bind it with:
#   kubectl create clusterrolebinding whynode --clusterrole whynode --group GROUP
# Only the terminal UI and `record` watch; the other commands need `list` alone.
# A test keeps the rules in step with src/model/object.rs.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: whynode
rules:
  - apiGroups: [""]
    resources:
      - events
      - limitranges
      - namespaces
      - nodes
      - persistentvolumeclaims
      - persistentvolumes
      - pods
      - replicationcontrollers
      - resourcequotas
      - services
    verbs: [list, watch]
  - apiGroups: ["apps"]
    resources:
      - daemonsets
      - deployments
      - replicasets
      - statefulsets
    verbs: [list, watch]
  - apiGroups: ["batch"]
    resources:
      - cronjobs
      - jobs
    verbs: [list, watch]
  - apiGroups: ["karpenter.k8s.aws"]
    resources:
      - ec2nodeclasses
    verbs: [list, watch]
  - apiGroups: ["karpenter.sh"]
    resources:
      - nodeclaims
      - nodeoverlays
      - nodepools
    verbs: [list, watch]
  - apiGroups: ["kueue.x-k8s.io"]
    resources:
      - clusterqueues
      - cohorts
      - localqueues
      - resourceflavors
      - workloads
    verbs: [list, watch]
  - apiGroups: ["node.k8s.io"]
    resources:
      - runtimeclasses
    verbs: [list, watch]
  - apiGroups: ["policy"]
    resources:
      - poddisruptionbudgets
    verbs: [list, watch]
  - apiGroups: ["resource.k8s.io"]
    resources:
      - deviceclasses
      - devicetaintrules
      - resourceclaims
      - resourceclaimtemplates
      - resourceslices
    verbs: [list, watch]
  - apiGroups: ["scheduling.k8s.io"]
    resources:
      - podgroups
      - priorityclasses
      - workloads
    verbs: [list, watch]
  - apiGroups: ["scheduling.volcano.sh"]
    resources:
      - podgroups
      - queues
    verbs: [list, watch]
  - apiGroups: ["scheduling.x-k8s.io"]
    resources:
      - podgroups
    verbs: [list, watch]
  - apiGroups: ["storage.k8s.io"]
    resources:
      - csidrivers
      - csinodes
      - csistoragecapacities
      - storageclasses
      - volumeattachments
    verbs: [list, watch]
  - apiGroups: [""]
    resources:
      - configmaps
    resourceNames: [cluster-autoscaler-priority-expander]
    verbs: [list, watch]
  - apiGroups: [""]
    resources:
      - configmaps
    resourceNames: [cluster-autoscaler-status]
    verbs: [list, watch]
  - apiGroups: ["coordination.k8s.io"]
    resources:
      - leases
    resourceNames: [kube-scheduler]
    verbs: [list, watch]
  # The scheduler's config on AKS.
  - apiGroups: [aks.azure.com]
    resources: [schedulerconfigurations]
    resourceNames: [upstream]
    verbs: [get]
