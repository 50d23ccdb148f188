// The accounts of the first pools. Freehold makes the tables and containers inside them.
param name string
param location string
param requestLogs bool
param logsId string

resource cosmos 'Microsoft.DocumentDB/databaseAccounts@2023-11-15' = {
  name: name
  location: location
  kind: 'GlobalDocumentDB'
  properties: {
    databaseAccountOfferType: 'Standard'
    locations: [{ locationName: location, failoverPriority: 0 }]
    // Freehold refuses anything weaker: another process could read stale data during a move.
    consistencyPolicy: { defaultConsistencyLevel: 'Strong' }
    backupPolicy: { type: 'Continuous', continuousModeProperties: { tier: 'Continuous7Days' } }
    disableLocalAuth: true
    minimalTlsVersion: 'Tls12'
  }
}

resource storage 'Microsoft.Storage/storageAccounts@2023-01-01' = {
  // main.bicep's name has 11 to 16 characters.
  #disable-next-line BCP334
  name: name
  location: location
  kind: 'StorageV2'
  sku: { name: 'Standard_ZRS' }
  properties: {
    allowBlobPublicAccess: false
    minimumTlsVersion: 'TLS1_2'
    supportsHttpsTrafficOnly: true
  }

  resource tables 'tableServices' existing = { name: 'default' }
  resource blobs 'blobServices' existing = { name: 'default' }
}

resource cosmosLogs 'Microsoft.Insights/diagnosticSettings@2021-05-01-preview' = if (requestLogs) {
  name: 'requests'
  scope: cosmos
  properties: {
    workspaceId: logsId
    logAnalyticsDestinationType: 'Dedicated'
    logs: [for category in ['DataPlaneRequests', 'PartitionKeyRUConsumption']: { category: category, enabled: true }]
  }
}

var storageLogs = [for category in ['StorageRead', 'StorageWrite', 'StorageDelete']: { category: category, enabled: true }]

resource tableLogs 'Microsoft.Insights/diagnosticSettings@2021-05-01-preview' = if (requestLogs) {
  name: 'requests'
  scope: storage::tables
  properties: { workspaceId: logsId, logs: storageLogs }
}

resource blobLogs 'Microsoft.Insights/diagnosticSettings@2021-05-01-preview' = if (requestLogs) {
  name: 'requests'
  scope: storage::blobs
  properties: { workspaceId: logsId, logs: storageLogs }
}

output cosmosAccount string = cosmos.name
output storageAccount string = storage.name
