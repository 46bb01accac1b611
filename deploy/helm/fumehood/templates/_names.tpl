{{/* Short enough for the longest suffix, -seccomp, to fit in 63 characters. */}}
{{- define "fumehood.name" -}}
{{- $name := ternary .Release.Name (printf "%s-fumehood" .Release.Name) (contains "fumehood" .Release.Name) -}}
{{- $name | trunc 55 | trimSuffix "-" -}}
{{- end }}

{{- define "fumehood.release" -}}
app.kubernetes.io/name: fumehood
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "fumehood.labels" -}}
{{ include "fumehood.release" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- define "fumehood.servers" -}}
{{ include "fumehood.release" . }}
app.kubernetes.io/component: server
{{- end }}

{{- define "fumehood.installers" -}}
{{ include "fumehood.release" . }}
app.kubernetes.io/component: seccomp
{{- end }}

{{/* Named by its content, so that old and new pods each find their own during an upgrade. */}}
{{- define "fumehood.seccompFile" -}}
{{ .Files.Get "files/seccomp.json" | sha256sum | trunc 16 }}.json
{{- end }}
