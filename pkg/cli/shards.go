package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
	"open-cluster-management.io/gitops-gc/pkg/cli/screen"
	"open-cluster-management.io/gitops-gc/pkg/cli/source"
)

func (p *plugin) shards() *cobra.Command {
	c := &reportsCommand{plugin: p, condition: v1alpha1.ReportShardsHealthy, clean: "No shard is at fault", lines: shardLines}
	return c.bind(&cobra.Command{
		Use:     "shards",
		Aliases: []string{"shard"},
		Short:   "List the faults of Argo CD's controller shards",
		Long: `List the destinations that no Argo CD shard owns, or that two do, and the
shards that are down, each with its remedy. It needs the add-on. -o json is a
List of ClusterReports, cut down to what is listed.`,
		Example: `  # Every shard fault in the fleet
  kubectl gitops-gc shards

  # Follow the repair of the hub's own Argo CD
  kubectl gitops-gc shards --cluster local-cluster --watch`,
	}, "SHARD", "DESTINATION")
}

func shardLines(report *source.Report) (lines []line, part v1alpha1.ClusterReportStatus) {
	part.Instances, part.Shards = report.Status.Instances, report.Status.Shards
	for _, f := range part.Shards {
		shard := ""
		if f.Shard != nil {
			shard = fmt.Sprint(*f.Shard)
		}
		lines = append(lines, line{
			subject: []string{shard, f.Destination}, id: f.Instance + "/" + string(f.Reason),
			state: string(f.Reason), since: f.Since.Time, message: fmt.Sprintf("Argo CD in %s: %s %s", f.Instance, f.Message, f.Remedy), tone: screen.Bad,
		})
	}
	if n := int(report.Status.Totals.ShardFindings) - len(part.Shards); n > 0 {
		lines = append(lines, unlisted(n, 2, v1alpha1.ReasonOther))
	}
	return lines, part
}
