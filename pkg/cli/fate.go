package cli

import (
	"fmt"
	"strings"
	"time"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
	"open-cluster-management.io/gitops-gc/pkg/cli/screen"
	"open-cluster-management.io/gitops-gc/pkg/evidence"
)

// fate is what deleting a work does to its workload.
type fate struct {
	// word is Deleted, Preserved or Unknown.
	word string
	tone screen.Tone
	// text completes "Deleting the work".
	text string
}

func fateOf(f *evidence.Finding, now time.Time) fate {
	e, p := f.Evidence, f.Payload
	preserved := func(text string) fate { return fate{"Preserved", screen.Good, text} }
	switch {
	case p == nil:
		return fate{"Unknown", screen.Notice, "has an unknown effect, since the work cannot be read"}
	case p.ReadOnly:
		return fate{"Deleted", screen.Bad, "destroys what it delivered, whatever its delete option says"}
	case p.Orphaning && p.Applied:
		return preserved("leaves the Application and its workload on the cluster")
	case p.Oddity != "":
		return fate{"Unknown", screen.Bad, "may delete more than an Application: " + p.Oddity}
	case f.Verdict.Cause == v1alpha1.ReasonSuperseded && e.SuccessorReady():
		return preserved("leaves the Application to its newer work")
	case e.Cascades():
		return fate{"Deleted", screen.Bad, "deletes the Application and " + impact(e.Report.Cascade(p.Application))}
	case e.MayCascade(now):
		return fate{"Unknown", screen.Notice, "deletes the Application, and the workload too if the live Application has a cascade finalizer"}
	}
	return preserved("deletes the Application, and leaves its workload running unmanaged")
}

func impact(d *v1alpha1.DeletionImpact) string {
	if d == nil {
		return "its workload, volumes included"
	}
	text := fmt.Sprintf("%s, with %s and %s", count(d.Resources, "resource"), count(d.Volumes, "volume"), count(d.Namespaces, "Namespace"))
	if len(d.SharedNamespaces) > 0 {
		text += fmt.Sprintf("; others use Namespace %.200s", strings.Join(d.SharedNamespaces, ", "))
	}
	return text
}
