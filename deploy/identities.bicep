// Only the provisioning identity may manage anything. The web identity gets no data here:
// Freehold grants it each table, container or account as that is made.
param name string
param location string

resource web 'Microsoft.ManagedIdentity/userAssignedIdentities@2023-01-31' = {
  name: '${name}-web'
  location: location
}

resource provisioning 'Microsoft.ManagedIdentity/userAssignedIdentities@2023-01-31' = {
  name: '${name}-provisioning'
  location: location
}

// Dedicated accounts reach their customers' Key Vault keys as this identity.
resource keys 'Microsoft.ManagedIdentity/userAssignedIdentities@2023-01-31' = {
  name: '${name}-keys'
  location: location
}

var documentDbAccountContributor = '5bd9cd88-fe45-4216-938b-f97437e15450'
var storageAccountContributor = '17d1049b-9a84-46fb-8f53-869881c3d3ab'
var accessControlAdministrator = 'f58310d9-a9f6-439a-9e8d-f62e7b41a168'
var managedIdentityOperator = 'f1a07417-d97a-45cb-824c-7a7467783830'
var tableDelegator = '965033a5-c8eb-4f35-b82f-fef460a3606d'
// Table Data Contributor, Blob Data Contributor and Blob Delegator.
var dataRoles = '{0a9a7e1f-b9d0-4cc4-a60d-0319b160aaa3, ba92f5b4-2d11-453d-a403-e96b0029c9fe, db58b8e5-c6ad-4a2a-8342-4190687cbf4a}'
var assignments = 'Microsoft.Authorization/roleAssignments'

resource manageAccounts 'Microsoft.Authorization/roleAssignments@2022-04-01' = [
  for role in [documentDbAccountContributor, storageAccountContributor]: {
    name: guid(resourceGroup().id, provisioning.id, role)
    properties: {
      principalId: provisioning.properties.principalId
      principalType: 'ServicePrincipal'
      roleDefinitionId: subscriptionResourceId('Microsoft.Authorization/roleDefinitions', role)
    }
  }
]

resource grantDataRolesOnly 'Microsoft.Authorization/roleAssignments@2022-04-01' = {
  name: guid(resourceGroup().id, provisioning.id, accessControlAdministrator)
  properties: {
    principalId: provisioning.properties.principalId
    principalType: 'ServicePrincipal'
    roleDefinitionId: subscriptionResourceId('Microsoft.Authorization/roleDefinitions', accessControlAdministrator)
    conditionVersion: '2.0'
    condition: '((!(ActionMatches{\'${assignments}/write\'})) OR (@Request[${assignments}:RoleDefinitionId] ForAnyOfAnyValues:GuidEquals ${dataRoles})) AND ((!(ActionMatches{\'${assignments}/delete\'})) OR (@Resource[${assignments}:RoleDefinitionId] ForAnyOfAnyValues:GuidEquals ${dataRoles}))'
  }
}

resource attachKeyIdentity 'Microsoft.Authorization/roleAssignments@2022-04-01' = {
  name: guid(keys.id, provisioning.id, managedIdentityOperator)
  scope: keys
  properties: {
    principalId: provisioning.properties.principalId
    principalType: 'ServicePrincipal'
    roleDefinitionId: subscriptionResourceId('Microsoft.Authorization/roleDefinitions', managedIdentityOperator)
  }
}

// For AZURE_TABLE_DELEGATION. A token signed this way opens only what its signer may open.
resource delegateTables 'Microsoft.Authorization/roleAssignments@2022-04-01' = {
  name: guid(resourceGroup().id, web.id, tableDelegator)
  properties: {
    principalId: web.properties.principalId
    principalType: 'ServicePrincipal'
    roleDefinitionId: subscriptionResourceId('Microsoft.Authorization/roleDefinitions', tableDelegator)
  }
}

output web object = { id: web.id, clientId: web.properties.clientId, principalId: web.properties.principalId }
output provisioning object = {
  id: provisioning.id
  clientId: provisioning.properties.clientId
  principalId: provisioning.properties.principalId
}
output keysId string = keys.id
