{{- $shared := .Values.postgresqlSecret }}
{{- $scheme := ternary "HTTP" "HTTPS" (empty .Values.tlsSecret) }}
{{- if and (not $shared) (gt (int .Values.replicas) 1) }}
{{- fail "several replicas need postgresqlSecret" }}
{{- end }}
{{- if not (or .Values.tlsSecret .Values.allowPlaintext) }}
{{- fail "set tlsSecret, or allowPlaintext" }}
{{- end }}
apiVersion: apps/v1
kind: {{ if $shared }}Deployment{{ else }}StatefulSet{{ end }}
metadata:
  name: {{ .Release.Name }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels: &labels
      app.kubernetes.io/name: tunebank
      app.kubernetes.io/instance: {{ .Release.Name }}
  template:
    metadata:
      labels: *labels
    spec:
      automountServiceAccountToken: false
      # They would be read as Tunebank's own variables.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: tunebankd
          image: {{ required "set image" .Values.image | quote }}
          args:
            - --token-file=/secrets/token/token
            {{- if .Values.tlsSecret }}
            - --tls-cert=/secrets/tls/tls.crt
            - --tls-key=/secrets/tls/tls.key
            {{- else }}
            - --allow-plaintext
            {{- end }}
            {{- with .Values.publicHost }}
            - --public-host={{ . }}
            {{- end }}
            {{- range .Values.flags }}
            - {{ quote . }}
            {{- end }}
          {{- if $shared }}
          env:
            - name: TUNEBANKD_STORAGE
              valueFrom:
                secretKeyRef: {name: {{ quote $shared }}, key: url}
          {{- end }}
          ports:
            - {name: grpc, containerPort: 7410}
            - {name: redis, containerPort: 7411}
            - {name: web, containerPort: 7412}
          startupProbe:
            httpGet: {path: /healthz, port: web, scheme: {{ $scheme }}}
            periodSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet: {path: /healthz, port: web, scheme: {{ $scheme }}}
          readinessProbe:
            httpGet: {path: /readyz, port: web, scheme: {{ $scheme }}}
          resources: {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: token, mountPath: /secrets/token, readOnly: true}
            {{- if .Values.tlsSecret }}
            - {name: tls, mountPath: /secrets/tls, readOnly: true}
            {{- end }}
      volumes:
        - name: token
          secret: {secretName: {{ required "set tokenSecret" .Values.tokenSecret | quote }}}
        {{- with .Values.tlsSecret }}
        - name: tls
          secret: {secretName: {{ quote . }}}
        {{- end }}
        {{- if $shared }}
        - {name: data, emptyDir: {}}
        {{- end }}
  {{- if not $shared }}
  serviceName: {{ .Release.Name }}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: {{ .Values.diskSize }}}
  {{- end }}
