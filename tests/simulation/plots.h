// What can befall a cluster. Each plot reports what it finds wrong to the stage's checker.
#pragma once

#include "tests/simulation/stage.h"

namespace idlease::sim {

// Faults of machines.
void RideOutAnOutage(Stage& stage);
void StayHealthy(Stage& stage);
void SufferASetback(Stage& stage);
void LoseEveryWitness(Stage& stage);

// Copies that people make.
void PutStateDirectoriesBack(Stage& stage);
void MoveStateDirectories(Stage& stage);
void RestoreADiskSnapshot(Stage& stage);
void ProvisionAgain(Stage& stage);
void ReplaceFromABackup(Stage& stage);
void RunASecondCluster(Stage& stage);
void CloneAnAgent(Stage& stage);

}  // namespace idlease::sim
