{{/* The server's variables. */}}

{{- define "fumehood.fromSecret" -}}
valueFrom:
  secretKeyRef:
    name: {{ index . 0 | quote }}
    key: {{ index . 1 | quote }}
{{- end }}

{{- define "fumehood.settings" -}}
- name: FUMEHOOD_LISTEN
  value: 0.0.0.0:7878
- name: FUMEHOOD_ADMIN_KEY
  {{- include "fumehood.fromSecret" (list .Values.keys.secret .Values.keys.adminKey) | nindent 2 }}
- name: FUMEHOOD_RUN_KEY
  {{- include "fumehood.fromSecret" (list .Values.keys.secret .Values.keys.runKey) | nindent 2 }}
      optional: true
- name: FUMEHOOD_STORAGE__ENCRYPTION_KEY
  {{- include "fumehood.fromSecret" (list .Values.keys.secret .Values.keys.encryptionKey) | nindent 2 }}
      optional: {{ empty .Values.database.secret }}
# The default counts the node's cores, and knows nothing of the pod's memory.
- name: FUMEHOOD_CONCURRENCY__SERVER
  value: {{ .Values.concurrency | int | quote }}
- name: FUMEHOOD_SHUTDOWN_GRACE_SECONDS
  value: {{ .Values.shutdown.runSeconds | int | quote }}
{{- if .Values.config }}
- name: FUMEHOOD_CONFIG
  value: /etc/fumehood/fumehood.toml
{{- end }}
{{- with .Values.publicUrl }}
- name: FUMEHOOD_PUBLIC_URL
  value: {{ quote . }}
{{- end }}
{{- if .Values.database.secret }}
{{ include "fumehood.replicaSettings" . }}
{{- end }}
{{- with .Values.extraEnv }}
{{ toYaml . }}
{{- end }}
{{- end }}

{{- define "fumehood.replicaSettings" -}}
{{- $s3 := .Values.s3 -}}
- name: FUMEHOOD_STORAGE__DATABASE_URL
  {{- include "fumehood.fromSecret" (list .Values.database.secret .Values.database.urlKey) | nindent 2 }}
{{- range $name := list "bucket" "endpoint" "region" "prefix" }}
{{- with get $s3 $name }}
- name: FUMEHOOD_STORAGE__S3__{{ upper $name }}
  value: {{ quote . }}
{{- end }}
{{- end }}
{{- range $name, $value := $s3.options }}
- name: FUMEHOOD_STORAGE__S3__OPTIONS__{{ upper $name }}
  value: {{ quote $value }}
{{- end }}
{{- if $s3.secret }}
- name: FUMEHOOD_STORAGE__S3__ACCESS_KEY_ID
  {{- include "fumehood.fromSecret" (list $s3.secret $s3.accessKeyIdKey) | nindent 2 }}
- name: FUMEHOOD_STORAGE__S3__SECRET_ACCESS_KEY
  {{- include "fumehood.fromSecret" (list $s3.secret $s3.secretAccessKeyKey) | nindent 2 }}
{{- end }}
- name: FUMEHOOD_REPLICA__LISTEN
  value: 0.0.0.0:7879
- name: FUMEHOOD_REPLICA__ADDRESS
  valueFrom:
    fieldRef:
      fieldPath: status.podIP
- name: FUMEHOOD_REPLICA__LEASE_SECONDS
  value: {{ .Values.replica.leaseSeconds | int | quote }}
- name: FUMEHOOD_REPLICA__SAVE_SECONDS
  value: {{ .Values.replica.saveSeconds | int | quote }}
{{- end }}
