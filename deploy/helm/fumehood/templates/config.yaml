{{- if .Values.config }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "fumehood.name" . }}
  labels:
    {{- include "fumehood.labels" . | nindent 4 }}
data:
  fumehood.toml: {{ toJson .Values.config }}
{{- end }}
