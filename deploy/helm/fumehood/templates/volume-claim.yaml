{{- if not (or .Values.database.secret .Values.persistence.existingClaim) }}
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: {{ include "fumehood.name" . }}
  labels:
    {{- include "fumehood.labels" . | nindent 4 }}
  annotations:
    # It holds every record and file, so neither an uninstall nor a move to PostgreSQL deletes it.
    helm.sh/resource-policy: keep
spec:
  accessModes: [ReadWriteOnce]
  {{- with .Values.persistence.storageClass }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources:
    requests:
      storage: {{ .Values.persistence.size | quote }}
{{- end }}
