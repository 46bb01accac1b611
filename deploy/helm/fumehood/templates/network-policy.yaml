{{- if .Values.networkPolicy.enabled }}
{{- $policy := .Values.networkPolicy }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ include "fumehood.name" . }}
  labels:
    {{- include "fumehood.labels" . | nindent 4 }}
spec:
  podSelector:
    matchLabels:
      {{- include "fumehood.servers" . | nindent 6 }}
  policyTypes: [Ingress, Egress]
  {{- /* A rule with no peers admits everyone, so an empty list gets no rule. */}}
  ingress:
    {{- with $policy.clients }}
    - from:
        {{- toYaml . | nindent 8 }}
      ports:
        - port: 7878
    {{- end }}
    {{- if .Values.database.secret }}
    - from:
        - podSelector:
            matchLabels:
              {{- include "fumehood.servers" . | nindent 14 }}
      ports:
        - port: 7879
    {{- end }}
  egress:
    {{- with $policy.dns }}
    - to:
        {{- toYaml . | nindent 8 }}
      ports:
        - {port: 53, protocol: UDP}
        - {port: 53, protocol: TCP}
    {{- end }}
    {{- if .Values.database.secret }}
    - to:
        - podSelector:
            matchLabels:
              {{- include "fumehood.servers" . | nindent 14 }}
      ports:
        - port: 7879
    {{- end }}
    {{- if $policy.internet }}
    - to:
        - ipBlock:
            cidr: 0.0.0.0/0
            # Private, shared and link-local ranges, and Azure's address for its host.
            except:
              - 10.0.0.0/8
              - 100.64.0.0/10
              - 168.63.129.16/32
              - 169.254.0.0/16
              - 172.16.0.0/12
              - 192.0.0.0/24
              - 192.168.0.0/16
              - 198.18.0.0/15
        - ipBlock:
            cidr: 2000::/3
      ports:
        - port: 80
        - port: 443
    {{- end }}
    {{- with $policy.egress }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
{{- if .Values.seccomp.install }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ include "fumehood.name" . }}-seccomp
  labels:
    {{- include "fumehood.labels" . | nindent 4 }}
spec:
  podSelector:
    matchLabels:
      {{- include "fumehood.installers" . | nindent 6 }}
  policyTypes: [Ingress, Egress]
{{- end }}
{{- end }}
