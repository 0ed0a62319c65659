// What can befall a cluster. Each scenario reports what it finds wrong to the context's checker.
#pragma once

#include "tests/simulation/scenario_context.h"

namespace idlease::sim {

// Faults of machines.
void RideOutAnOutage(ScenarioContext& context);
void StayHealthy(ScenarioContext& context);
void SufferARollback(ScenarioContext& context);
void LoseEveryWitness(ScenarioContext& context);

// Copies that people make.
void PutStateDirectoriesBack(ScenarioContext& context);
void MoveStateDirectories(ScenarioContext& context);
void RestoreADiskSnapshot(ScenarioContext& context);
void ProvisionAgain(ScenarioContext& context);
void ReplaceFromABackup(ScenarioContext& context);
void RunASecondCluster(ScenarioContext& context);
void CloneAnAgent(ScenarioContext& context);

}  // namespace idlease::sim
