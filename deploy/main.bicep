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

@description('Where people reach the site. By default, the address that Container Apps gives it.')
param siteUrl string = ''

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

module pools 'pools.bicep' = {
  name: 'pools'
  params: { name: name, location: location }
}

module services 'services.bicep' = {
  name: 'services'
  params: {
    name: name
    location: location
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
    name: name
    location: location
    subnetId: network.outputs.appsSubnetId
    registry: services.outputs.registry
    image: image
    projectModule: projectModule
    vaultUri: services.outputs.vaultUri
    web: identities.outputs.web
    provisioning: identities.outputs.provisioning
    siteUrl: siteUrl
    settings: union({
      DEFAULT_FROM_EMAIL: fromEmail
      FREEHOLD_PROFILE: profile
      FREEHOLD_REGIONS: string([location])
      FREEHOLD_AZURE_SUBSCRIPTION: subscription().subscriptionId
      FREEHOLD_AZURE_RESOURCE_GROUP: resourceGroup().name
      FREEHOLD_AZURE_PRINCIPALS: string([identities.outputs.web.principalId])
      FREEHOLD_AZURE_KEY_IDENTITY: identities.outputs.keysId
    }, settings)
  }
}

output name string = name
output registry string = services.outputs.registry
output cosmosAccount string = pools.outputs.cosmosAccount
output storageAccount string = pools.outputs.storageAccount
