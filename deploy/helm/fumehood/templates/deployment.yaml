{{- $name := include "fumehood.name" . }}
{{- $many := .Values.database.secret }}
{{- /* For every node to stop sending requests, before the server starts to refuse them. */}}
{{- $unroutingSeconds := 5 }}
{{- /* The server gives its last replies 5 s, and then cleans up. */}}
{{- $stopSeconds := add .Values.shutdown.runSeconds 10 -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  labels:
    {{- include "fumehood.labels" . | nindent 4 }}
spec:
  {{- if not .Values.autoscaling.enabled }}
  replicas: {{ int .Values.replicas }}
  {{- end }}
  strategy:
    {{- if $many }}
    type: RollingUpdate
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
    {{- else }}
    # The old pod must let go of the volume first.
    type: Recreate
    {{- end }}
  selector:
    matchLabels:
      {{- include "fumehood.servers" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "fumehood.servers" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      annotations:
        # Settings are read at start, so a change must replace the pods.
        checksum/config: {{ sha256sum .Values.config | quote }}
        {{- with .Values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      {{- include "fumehood.pod" . | nindent 6 }}
      {{- with .Values.runtimeClassName }}
      runtimeClassName: {{ quote . }}
      {{- end }}
      {{- with .Values.serviceAccountName }}
      serviceAccountName: {{ quote . }}
      {{- end }}
      {{- with .Values.affinity }}
      affinity:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- if $many }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "fumehood.servers" . | nindent 14 }}
      terminationGracePeriodSeconds: {{ add $unroutingSeconds $stopSeconds .Values.shutdown.handoverSeconds }}
      {{- else }}
      terminationGracePeriodSeconds: {{ $stopSeconds }}
      {{- end }}

      # The pod's ids are nobody's on the node. Kubernetes unmasks /proc only for such a pod.
      hostUsers: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        # A new volume belongs to root.
        fsGroup: 10001
        # Otherwise each start would change the mode of every file in every workspace.
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile:
          type: RuntimeDefault
        {{- with .Values.seLinuxOptions }}
        seLinuxOptions:
          {{- toYaml . | nindent 10 }}
        {{- end }}

      containers:
        - name: fumehood
          {{- include "fumehood.image" . | nindent 10 }}
          securityContext:
            {{- include "fumehood.unprivileged" . | nindent 12 }}
            # The kernel gives a sandbox a /proc of its own only if the container's is not masked.
            procMount: Unmasked
            # The default profile refuses the calls that make namespaces and mount inside them.
            seccompProfile:
              type: Localhost
              localhostProfile: {{ .Values.seccomp.localhostProfile | default (printf "fumehood/%s" (include "fumehood.seccompFile" .)) | quote }}
            {{- with .Values.appArmor.type }}
            appArmorProfile:
              type: {{ . }}
              {{- with $.Values.appArmor.localhostProfile }}
              localhostProfile: {{ quote . }}
              {{- end }}
            {{- end }}
          env:
            {{- include "fumehood.settings" . | nindent 12 }}
          ports:
            - name: http
              containerPort: 7878
            {{- if $many }}
            - name: replicas
              containerPort: 7879
            {{- end }}
          startupProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 150
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 2
          # Patient, because a restart costs every session its variables.
          livenessProbe:
            httpGet: {path: /livez, port: http}
            periodSeconds: 10
            timeoutSeconds: 10
            failureThreshold: 6
          {{- if $many }}
          lifecycle:
            preStop:
              sleep:
                seconds: {{ $unroutingSeconds }}
          {{- end }}
          terminationMessagePolicy: FallbackToLogsOnError
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          volumeMounts:
            - name: data
              mountPath: /var/lib/fumehood
            - name: packages
              mountPath: /var/cache/fumehood/packages
            - name: tmp
              mountPath: /tmp
            {{- if .Values.config }}
            - name: config
              mountPath: /etc/fumehood
              readOnly: true
            {{- end }}
            {{- with .Values.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}

      volumes:
        - name: data
          {{- if $many }}
          emptyDir:
            sizeLimit: {{ .Values.replica.scratchSize | quote }}
          {{- else }}
          persistentVolumeClaim:
            claimName: {{ .Values.persistence.existingClaim | default $name | quote }}
          {{- end }}
        - name: packages
          emptyDir: {}
        - name: tmp
          emptyDir: {}
        {{- if .Values.config }}
        - name: config
          configMap:
            name: {{ $name }}
        {{- end }}
        {{- with .Values.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
