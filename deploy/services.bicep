// PostgreSQL, Redis, the image registry, and the Key Vault that holds the apps' secrets.
@minLength(5)
param name string
param location string
@description('A server may not have the same name as the first label of its DNS zone.')
param catalogServer string
param networkId string
param databaseSubnetId string
param endpointSubnetId string
@description('The principals that may read the secrets and pull the image.')
param readers array
@secure()
param emailUrl string
@secure()
param secretKey string
@secure()
param secretKeyFallbacks string
@secure()
param databasePassword string

var zoneNames = ['${name}.private.postgres.database.azure.com', 'privatelink.redis.azure.net']

resource zones 'Microsoft.Network/privateDnsZones@2020-06-01' = [
  for zone in zoneNames: { name: zone, location: 'global' }
]

resource links 'Microsoft.Network/privateDnsZones/virtualNetworkLinks@2020-06-01' = [
  for (zone, i) in zoneNames: {
    parent: zones[i]
    name: name
    location: 'global'
    properties: { virtualNetwork: { id: networkId }, registrationEnabled: false }
  }
]

resource postgres 'Microsoft.DBforPostgreSQL/flexibleServers@2022-12-01' = {
  name: catalogServer
  location: location
  sku: { name: 'Standard_D2ds_v5', tier: 'GeneralPurpose' }
  properties: {
    version: '15'
    administratorLogin: 'freehold'
    administratorLoginPassword: databasePassword
    storage: { storageSizeGB: 32 }
    backup: { backupRetentionDays: 14 }
    network: { delegatedSubnetResourceId: databaseSubnetId, privateDnsZoneArmResourceId: zones[0].id }
  }
  dependsOn: [links]

  resource catalog 'databases' = { name: 'freehold' }
}

// Azure Managed Redis. Celery's client does not speak the cluster protocol.
resource redis 'Microsoft.Cache/redisEnterprise@2025-07-01' = {
  name: name
  location: location
  sku: { name: 'Balanced_B0' }
  properties: { minimumTlsVersion: '1.2', publicNetworkAccess: 'Disabled' }

  resource database 'databases' = {
    name: 'default'
    properties: {
      clientProtocol: 'Encrypted'
      clusteringPolicy: 'NoCluster'
      evictionPolicy: 'VolatileLRU'
      accessKeysAuthentication: 'Enabled'
      port: 10000
    }
  }
}

resource redisEndpoint 'Microsoft.Network/privateEndpoints@2023-09-01' = {
  name: '${name}-redis'
  location: location
  properties: {
    subnet: { id: endpointSubnetId }
    privateLinkServiceConnections: [
      { name: 'redis', properties: { privateLinkServiceId: redis.id, groupIds: ['redisEnterprise'] } }
    ]
  }
  dependsOn: [redis::database]

  resource dns 'privateDnsZoneGroups' = {
    name: 'default'
    properties: { privateDnsZoneConfigs: [{ name: 'redis', properties: { privateDnsZoneId: zones[1].id } }] }
  }
}

resource registry 'Microsoft.ContainerRegistry/registries@2023-07-01' = {
  name: name
  location: location
  sku: { name: 'Basic' }
}

// Each deployment writes these secrets again. Purge protection would only keep a deleted stamp's
// name from being used for 90 days.
resource vault 'Microsoft.KeyVault/vaults@2023-07-01' = {
  name: name
  location: location
  properties: {
    tenantId: tenant().tenantId
    sku: { family: 'A', name: 'standard' }
    enableRbacAuthorization: true
  }

  resource secret 'secrets' = { name: 'secret-key', properties: { value: secretKey } }
  resource fallbacks 'secrets' = { name: 'secret-key-fallbacks', properties: { value: secretKeyFallbacks } }
  resource email 'secrets' = { name: 'email-url', properties: { value: emailUrl } }
  resource database 'secrets' = {
    name: 'database-url'
    properties: {
      value: 'postgres://freehold:${uriComponent(databasePassword)}@${postgres.properties.fullyQualifiedDomainName}/freehold?sslmode=require'
    }
  }
  resource broker 'secrets' = {
    name: 'redis-url'
    properties: {
      value: 'rediss://:${uriComponent(redis::database.listKeys().primaryKey)}@${redis.properties.hostName}:10000/0?ssl_cert_reqs=required'
    }
  }
}

var keyVaultSecretsUser = '4633458b-17de-408a-b874-0445c86b69e6'
var acrPull = '7f951dda-4ed3-4680-a7ca-43fe172d538d'

resource readSecrets 'Microsoft.Authorization/roleAssignments@2022-04-01' = [
  for principal in readers: {
    name: guid(vault.id, principal, keyVaultSecretsUser)
    scope: vault
    properties: {
      principalId: principal
      principalType: 'ServicePrincipal'
      roleDefinitionId: subscriptionResourceId('Microsoft.Authorization/roleDefinitions', keyVaultSecretsUser)
    }
  }
]

resource pullImages 'Microsoft.Authorization/roleAssignments@2022-04-01' = [
  for principal in readers: {
    name: guid(registry.id, principal, acrPull)
    scope: registry
    properties: {
      principalId: principal
      principalType: 'ServicePrincipal'
      roleDefinitionId: subscriptionResourceId('Microsoft.Authorization/roleDefinitions', acrPull)
    }
  }
]

output registry string = registry.properties.loginServer
output vaultUri string = vault.properties.vaultUri
