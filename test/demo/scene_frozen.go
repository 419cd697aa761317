package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
	"open-cluster-management.io/gitops-gc/test/lab/agentlab"
	"open-cluster-management.io/gitops-gc/test/lab/fleet"
)

func init() {
	register(scene{name: "frozen", title: "a cluster stops deploying, and stays green", order: 20, play: playFrozen})
}

func playFrozen(ctx context.Context, s *stage) error {
	const name = "news"
	report := agentlab.Report{Hub: s.Hub, Cluster: s.east.Name}
	if err := errors.Join(s.enableAddon(ctx, s.east), s.Hub.Client.Create(ctx, s.NewApplication(name, s.east.Name))); err != nil {
		return err
	}
	if _, err := s.WaitDeployed(ctx, name); err != nil {
		return err
	}
	shardsHealthy := agentlab.Condition(v1alpha1.ReportShardsHealthy, metav1.ConditionTrue, "")
	if _, err := report.Await(ctx, shardsHealthy, agentlab.State(fleet.Namespace, name, v1alpha1.StateFresh)); err != nil {
		return err
	}

	s.say("Application %s is deployed to east, and the agent there reports it Fresh. Then east's application controller dies.", name)
	controller, died := s.east.ArgoCD.Replicas[0], time.Now()
	if err := controller.Stop(ctx); err != nil {
		return err
	}
	if _, err := report.Await(ctx, agentlab.Faults(fleet.Namespace, v1alpha1.ShardDown)); err != nil {
		return err
	}
	took := time.Since(died).Round(time.Second)
	app, err := s.east.ArgoCD.Application(ctx, name)
	if err := errors.Join(err, s.east.ArgoCD.Green(ctx, name)); err != nil {
		return err
	}
	s.say("Nothing can deploy there now, yet Argo CD's own status will say this for good:")
	s.show(fmt.Sprintf("%s   %s   %s", app.Name, app.Status.Sync.Status, app.Status.Health.Status))
	s.say("The hub knew better after %s. (The demo checks shards every second; the default is every ten.)", took)
	if err := errors.Join(s.kubectl(ctx, "shards"), controller.Start(ctx)); err != nil {
		return err
	}
	if _, err := report.Await(ctx, shardsHealthy); err != nil {
		return err
	}
	s.say("The controller is back, and the finding has cleared.")
	return nil
}
