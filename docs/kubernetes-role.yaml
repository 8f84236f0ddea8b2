# All that keepup needs in a namespace. Apply it with `kubectl apply -n NAMESPACE -f`, and bind it to the user or the
# service account of each runner. Whoever has it can run programs in every pod there, so keep the namespace for sandboxes.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: keepup
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [create, list, watch, delete]
  # The link to the guest. A WebSocket needs `get`, and from Kubernetes 1.35 `create` as well.
  - apiGroups: [""]
    resources: [pods/exec]
    verbs: [get, create]
  # The output of services that have images.
  - apiGroups: [""]
    resources: [pods/log]
    verbs: [get]
  # Why a node cannot start a pod.
  - apiGroups: [""]
    resources: [events]
    verbs: [list]
