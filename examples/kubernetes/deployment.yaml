# Serves OCR to the cluster at http://thole-ocr/ocr. docs/cluster.md is the manual.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: thole-ocr
spec:
  replicas: 2
  selector:
    matchLabels:
      app: thole-ocr
  template:
    metadata:
      labels:
        app: thole-ocr
    spec:
      terminationGracePeriodSeconds: 75 # The preStop sleep, and then a minute to drain.
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: thole
          image: thole-ocr:1 # as you pushed it
          args:
            - serve
            - --ocr
            - --det=/models/det
            - --rec=/models/rec
            - --listen=:8080
            - --token-file=/secret/token
            - --max-memory=1GiB
          env:
            - name: THOLE_CACHE # A restarted container need not compile the PDF engine again.
              value: /cache
          ports:
            - name: http
              containerPort: 8080
          startupProbe: # It listens once the models are loaded.
            httpGet: {path: /v2/health/live, port: http}
            periodSeconds: 1
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /v2/health/live, port: http}
          readinessProbe:
            httpGet: {path: /v2/health/ready, port: http}
            periodSeconds: 5
          lifecycle:
            preStop:
              sleep: {seconds: 5} # The Service takes a moment to stop sending requests here.
          resources:
            limits:
              cpu: "2" # Thole sizes its threads by this.
              memory: 3Gi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: secret, mountPath: /secret, readOnly: true}
            - {name: cache, mountPath: /cache}
      volumes:
        - name: secret
          secret:
            secretName: thole-ocr
        - name: cache
          emptyDir: {}
---
apiVersion: v1
kind: Service
metadata:
  name: thole-ocr
spec:
  selector:
    app: thole-ocr
  ports:
    - name: http
      port: 80
      targetPort: http
