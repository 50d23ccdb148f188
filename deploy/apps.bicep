// The web app, the workers, the scheduler, a shell and the migration job, all from one image.
param location string
param environmentId string
param defaultDomain string
param registry string
param image string
param projectModule string
param vaultUri string
param web object
param provisioning object
param domain object?
param maintenance bool
param reconciling bool
param settings object

var host = domain.?name ?? 'web.${defaultDomain}'
var vaultNames = ['secret-key', 'secret-key-fallbacks', 'database-url', 'redis-url', 'email-url']
var variables = concat(
  map(items(settings), setting => { name: setting.key, value: setting.value }),
  map(vaultNames, secret => { name: toUpper(replace(secret, '-', '_')), secretRef: secret }),
  [
    { name: 'DJANGO_SETTINGS_MODULE', value: '${projectModule}.settings' }
    { name: 'FREEHOLD_SITE_URL', value: 'https://${host}' }
    { name: 'AZURE_TOKEN_CREDENTIALS', value: 'ManagedIdentityCredential' }
  ]
)
var celery = ['celery', '--app', projectModule]
var worker = concat(celery, ['worker', '--pool=threads', '--concurrency=8', '--without-mingle'])

func access(identity object, server string, vault string, names array) object => {
  registries: [{ server: server, identity: identity.id }]
  secrets: map(names, secret => { name: secret, keyVaultUrl: '${vault}secrets/${secret}', identity: identity.id })
}

func container(identity object, command array, image string, variables array) object => {
  name: 'freehold'
  image: image
  command: command
  env: concat(variables, [{ name: 'AZURE_CLIENT_ID', value: identity.clientId }])
  resources: { cpu: 1, memory: '2Gi' }
}

var serving = [
  { name: 'web', identity: web, min: 2, max: 10, command: ['gunicorn', '--config', 'python:tenants.web.gunicorn', '${projectModule}.wsgi'] }
  { name: 'worker', identity: web, min: 2, max: 2, command: concat(worker, ['--queues=celery']) }
  { name: 'provisioning', identity: provisioning, min: 1, max: 1, command: concat(worker, ['--queues=provisioning']) }
  { name: 'scheduler', identity: web, min: 1, max: 1, command: concat(celery, ['beat', '--scheduler=celery.beat:Scheduler']) }
]
// Nothing else reaches the catalog while the others are stopped. It runs only during maintenance.
var shell = { name: 'shell', identity: web, min: maintenance ? 1 : 0, max: 1, command: ['sleep', 'infinity'] }
var surveying = filter(serving, process => reconciling && process.name == 'provisioning')
var processes = concat([shell], maintenance ? surveying : serving)

var ingress = {
  ingress: {
    external: true
    targetPort: 8000
    // A deployment unbinds any domain that it does not name.
    customDomains: domain == null ? [] : [{ name: host, certificateId: domain!.certificateId, bindingType: 'SniEnabled' }]
  }
}
var probes = {
  probes: [
    // By default, half a minute of threads waiting on a throttled store would restart the replica.
    {
      type: 'Liveness'
      httpGet: { path: '/livez', port: 8000 }
      initialDelaySeconds: 15
      timeoutSeconds: 25
      periodSeconds: 30
      failureThreshold: 10
    }
    { type: 'Readiness', httpGet: { path: '/healthz', port: 8000 }, timeoutSeconds: 5 }
  ]
}

resource apps 'Microsoft.App/containerApps@2024-03-01' = [
  for process in processes: {
    name: process.name
    location: location
    identity: { type: 'UserAssigned', userAssignedIdentities: { '${process.identity.id}': {} } }
    properties: {
      environmentId: environmentId
      workloadProfileName: 'Consumption'
      configuration: union(access(process.identity, registry, vaultUri, vaultNames), process.name == 'web' ? ingress : {})
      template: {
        containers: [
          union(
            container(process.identity, process.command, '${registry}/${image}', variables),
            process.name == 'web' ? probes : {}
          )
        ]
        scale: { minReplicas: process.min, maxReplicas: process.max }
        terminationGracePeriodSeconds: 30
      }
    }
  }
]

resource migrate 'Microsoft.App/jobs@2024-03-01' = {
  name: 'migrate'
  location: location
  identity: { type: 'UserAssigned', userAssignedIdentities: { '${web.id}': {} } }
  properties: {
    environmentId: environmentId
    workloadProfileName: 'Consumption'
    configuration: union(access(web, registry, vaultUri, vaultNames), {
      triggerType: 'Manual'
      replicaTimeout: 600
      manualTriggerConfig: { parallelism: 1, replicaCompletionCount: 1 }
    })
    template: { containers: [container(web, ['django-admin', 'migrate'], '${registry}/${image}', variables)] }
  }
}
