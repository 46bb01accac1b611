{{- /* A pod can name only a seccomp profile that is a file on its node. This puts it there. */}}
{{- if .Values.seccomp.install }}
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: {{ include "fumehood.name" . }}-seccomp
  labels:
    {{- include "fumehood.labels" . | nindent 4 }}
spec:
  selector:
    matchLabels:
      {{- include "fumehood.installers" . | nindent 6 }}
  updateStrategy:
    # New servers wait for the new profile, and running ones need no installer.
    rollingUpdate:
      maxUnavailable: 100%
  template:
    metadata:
      labels:
        {{- include "fumehood.installers" . | nindent 8 }}
    spec:
      {{- include "fumehood.pod" . | nindent 6 }}
      {{- with .Values.affinity.nodeAffinity }}
      affinity:
        nodeAffinity:
          {{- toYaml . | nindent 10 }}
      {{- end }}
      terminationGracePeriodSeconds: 1
      securityContext:
        seccompProfile:
          type: RuntimeDefault
      initContainers:
        - name: install
          {{- include "fumehood.image" . | nindent 10 }}
          # By a rename, so that the runtime never reads half of it.
          command:
            - sh
            - -ec
            - |
              draft=$(mktemp /node/.XXXXXX)
              cat /profile/seccomp.json >"$draft"
              chmod 644 "$draft"
              mv "$draft" /node/{{ include "fumehood.seccompFile" . }}
          securityContext:
            {{- include "fumehood.unprivileged" . | nindent 12 }}
            # The kubelet creates the folder as root's.
            runAsUser: 0
            runAsGroup: 0
          resources: &small
            requests: {cpu: 1m, memory: 16Mi}
            limits: {memory: 64Mi}
          volumeMounts:
            - name: profile
              mountPath: /profile
              readOnly: true
            - name: node
              mountPath: /node
      # A DaemonSet's pod may not end. What remains is neither root nor given the node's folder.
      containers:
        - name: wait
          {{- include "fumehood.image" . | nindent 10 }}
          command: [sleep, infinity]
          securityContext:
            {{- include "fumehood.unprivileged" . | nindent 12 }}
            runAsNonRoot: true
            runAsUser: 10001
            runAsGroup: 10001
          resources: *small
      volumes:
        - name: profile
          configMap:
            name: {{ include "fumehood.name" . }}-seccomp
        - name: node
          hostPath:
            path: {{ printf "%s/seccomp/fumehood" .Values.seccomp.kubeletRoot | clean | quote }}
            type: DirectoryOrCreate
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "fumehood.name" . }}-seccomp
  labels:
    {{- include "fumehood.labels" . | nindent 4 }}
data:
  seccomp.json: |
    {{- .Files.Get "files/seccomp.json" | nindent 4 }}
{{- end }}
