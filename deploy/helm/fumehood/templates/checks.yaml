{{- /* Refuses values that would install and then not work. It renders nothing. */ -}}
{{- with .Values }}

{{- if not .image.repository }}
{{- fail "Set image.repository to where you pushed the image that the Dockerfile builds." }}
{{- end }}
{{- if not .keys.secret }}
{{- fail (printf "Set keys.secret to the name of a Secret that holds the administrator's key as %q." .keys.adminKey) }}
{{- end }}

{{- if .database.secret }}
  {{- if not .s3.bucket }}
  {{- fail "Replicas share their files through S3. Set s3.bucket as well as database.secret." }}
  {{- end }}
  {{- if and .networkPolicy.enabled (not .networkPolicy.egress) }}
  {{- fail "The network policy would block PostgreSQL and S3. Add rules for them to networkPolicy.egress." }}
  {{- end }}
{{- else }}
  {{- if or (gt (int .replicas) 1) .autoscaling.enabled }}
  {{- fail "SQLite serves only one replica. For more, or for autoscaling, set database.secret (PostgreSQL) and s3.bucket." }}
  {{- end }}
  {{- if .s3.bucket }}
  {{- fail "S3 is used only with PostgreSQL. Set database.secret as well, or remove s3.bucket." }}
  {{- end }}
{{- end }}

{{- if .autoscaling.enabled }}
  {{- if gt (int .autoscaling.minReplicas) (int .autoscaling.maxReplicas) }}
  {{- fail "autoscaling.minReplicas is above autoscaling.maxReplicas. Lower the one or raise the other." }}
  {{- end }}
  {{- if not (or (dig "requests" "cpu" "" .resources) (dig "limits" "cpu" "" .resources)) }}
  {{- fail "Autoscaling measures CPU against the pod's request. Set resources.requests.cpu." }}
  {{- end }}
{{- end }}

{{- if eq .seccomp.install (not (empty .seccomp.localhostProfile)) }}
{{- fail "Either leave seccomp.install true, or set it to false and name in seccomp.localhostProfile your copy of deploy/seccomp.json on the nodes." }}
{{- end }}
{{- if ne (eq .appArmor.type "Localhost") (not (empty .appArmor.localhostProfile)) }}
{{- fail "appArmor.type Localhost and appArmor.localhostProfile go together. Set both or neither." }}
{{- end }}

{{- end }}
