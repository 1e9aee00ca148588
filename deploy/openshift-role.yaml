# On OpenShift, lets whynode read the scheduler's config as well. Bind it with:
#   kubectl create rolebinding whynode --role whynode --group GROUP -n openshift-kube-scheduler
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: whynode
  namespace: openshift-kube-scheduler
rules:
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [config]
    verbs: [get]
