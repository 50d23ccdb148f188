// One deployment stamp. docs/deploy.md goes through it from the image to the first move.
targetScope = 'resourceGroup'

@description('Starts every resource name. Lowercase letters and digits.')
@minLength(3)
@maxLength(8)
param stamp string

param location string = resourceGroup().location

@description('The image built from the Dockerfile, in the registry that this template makes, such as freehold:1. Leave it empty on the first run, which makes everything but the apps.')
param image string = ''

@description('The package in the image that holds the settings, the wsgi module and the Celery app.')
param projectModule string = 'saas'

@allowed(['cosmos', 'hybrid'])
param profile string = 'hybrid'

@description('Deploy only the migration job and the shell. The other apps stay as they are.')
param maintenance bool = false

@description('With maintenance, also deploy the provisioning worker, which `tenant reconcile` needs.')
param reconciling bool = false

@description('Your own domain, with the resource id of its certificate. By default the site is at the address that Container Apps gives it.')
param domain { name: string, certificateId: string }?

@description('The PostgreSQL server that the catalog was restored to, once it has been.')
param catalogServer string = ''

@description('Send a line for each request to the first pools\' accounts to Log Analytics, which bills by volume.')
param requestLogs bool = false

@description('The sender of invitations and notifications.')
param fromEmail string

@description('Such as smtp+tls://USER:PASSWORD@HOST:587')
@secure()
param emailUrl string

@secure()
@minLength(50)
param secretKey string

@description('The secretKey before this one, for two weeks after a rotation.')
@secure()
param formerSecretKey string = ''

@secure()
param databasePassword string

@description('More environment variables for every process, such as {"LOG_LEVEL": "WARNING"}. Values are strings, and are not kept secret.')
param settings object = {}

var name = '${stamp}${take(uniqueString(resourceGroup().id), 8)}'

module network 'network.bicep' = {
  name: 'network'
  params: { name: name, location: location }
}

module identities 'identities.bicep' = {
  name: 'identities'
  params: { name: name, location: location }
}

module environment 'environment.bicep' = {
  name: 'environment'
  params: { name: name, location: location, subnetId: network.outputs.appsSubnetId }
}

module pools 'pools.bicep' = {
  name: 'pools'
  params: { name: name, location: location, requestLogs: requestLogs, logsId: environment.outputs.logsId }
}

module services 'services.bicep' = {
  name: 'services'
  params: {
    name: name
    location: location
    catalogServer: empty(catalogServer) ? '${name}-catalog' : catalogServer
    networkId: network.outputs.id
    databaseSubnetId: network.outputs.databaseSubnetId
    endpointSubnetId: network.outputs.endpointSubnetId
    readers: [identities.outputs.web.principalId, identities.outputs.provisioning.principalId]
    emailUrl: emailUrl
    secretKey: secretKey
    secretKeyFallbacks: empty(formerSecretKey) ? secretKey : formerSecretKey
    databasePassword: databasePassword
  }
}

module apps 'apps.bicep' = if (!empty(image)) {
  name: 'apps'
  params: {
    location: location
    environmentId: environment.outputs.id
    defaultDomain: environment.outputs.defaultDomain
    registry: services.outputs.registry
    image: image
    projectModule: projectModule
    vaultUri: services.outputs.vaultUri
    web: identities.outputs.web
    provisioning: identities.outputs.provisioning
    domain: domain
    maintenance: maintenance
    reconciling: reconciling
    settings: union({
      DEFAULT_FROM_EMAIL: fromEmail
      FREEHOLD_PROFILE: profile
      FREEHOLD_REGIONS: '["${location}"]'
      FREEHOLD_AZURE_SUBSCRIPTION: subscription().subscriptionId
      FREEHOLD_AZURE_RESOURCE_GROUP: resourceGroup().name
      FREEHOLD_AZURE_PRINCIPALS: '["${identities.outputs.web.principalId}"]'
      FREEHOLD_AZURE_KEY_IDENTITY: identities.outputs.keysId
    }, settings)
  }
}

output name string = name
output registry string = services.outputs.registry
output cosmosAccount string = pools.outputs.cosmosAccount
output storageAccount string = pools.outputs.storageAccount
