# The brokers of a fleet. etcd, the bucket and HAProxy are yours to run. It needs two Secrets:
#   browserd-files  tls.crt and tls.key for tenants, store.key, and etcd-ca.pem, etcd.pem, etcd.key
#   browserd-s3     AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_REGION
apiVersion: v1
kind: ConfigMap
metadata:
  name: browserd
data:
  browserd.toml: |
    listen = "0.0.0.0:7443"

    [tls]
    certificate = "/etc/browserd/files/tls.crt"
    key = "/etc/browserd/files/tls.key"

    [fleet]
    etcd = ["https://etcd-0.etcd:2379", "https://etcd-1.etcd:2379", "https://etcd-2.etcd:2379"]
    etcd_ca = "/etc/browserd/files/etcd-ca.pem"
    etcd_certificate = "/etc/browserd/files/etcd.pem"
    etcd_key = "/etc/browserd/files/etcd.key"
    peer_port = 7444
    store = "s3://browserd/fleet"
    store_key_file = "/etc/browserd/files/store.key"

    [host]
    # The default would go by the node's memory, and not by the pod's.
    live_sessions = 30
---
# Gives each broker the name by which the others reach it, and HAProxy their addresses:
# FLEET_BROKERS=browserd.NAMESPACE.svc.cluster.local:7443
apiVersion: v1
kind: Service
metadata:
  name: browserd
spec:
  clusterIP: None
  # A broker is called by the others while it starts, and while it drains.
  publishNotReadyAddresses: true
  selector:
    app: browserd
  ports:
    - { name: tenants, port: 7443 }
    - { name: peers, port: 7444 }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: browserd
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app: browserd
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: browserd
spec:
  serviceName: browserd
  replicas: 3
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      app: browserd
  template:
    metadata:
      labels:
        app: browserd
    spec:
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 180
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        # Otherwise every mount would open the home to the group, and the broker would refuse it.
        fsGroupChangePolicy: OnRootMismatch
        # Chromium's sandbox needs user namespaces, which RuntimeDefault forbids. A Localhost
        # profile that allows them is better still.
        seccompProfile:
          type: Unconfined
      containers:
        - name: broker
          # Replace this with the name and the tag under which you have pushed the image.
          image: browserd
          ports:
            - { name: tenants, containerPort: 7443 }
            - { name: peers, containerPort: 7444 }
          envFrom:
            - secretRef:
                name: browserd-s3
          resources:
            requests: { cpu: "4", memory: 16Gi }
            # At this limit, the broker and all its browsers are killed together, unless the kubelet
            # has `singleProcessOOMKill: true`.
            limits: { memory: 16Gi }
          securityContext:
            allowPrivilegeEscalation: false
          # The kubelet's own gRPC probe cannot use TLS, so these ask on the local socket.
          startupProbe:
            exec:
              command: [browserd, status]
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 24
          livenessProbe:
            exec:
              command: [browserd, status]
            periodSeconds: 20
            timeoutSeconds: 15
          readinessProbe:
            exec:
              command: [sh, -c, "said=$(browserd status) && ! echo \"$said\" | grep -q '^draining'"]
            periodSeconds: 10
            timeoutSeconds: 10
          lifecycle:
            preStop:
              exec:
                command: [browserd, drain]
          volumeMounts:
            - { name: data, mountPath: /data }
            - { name: config, mountPath: /etc/browserd/config, readOnly: true }
            - { name: files, mountPath: /etc/browserd/files, readOnly: true }
      volumes:
        - name: config
          configMap:
            name: browserd
        - name: files
          secret:
            secretName: browserd-files
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests:
            storage: 50Gi
