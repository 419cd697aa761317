package source

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"open-cluster-management.io/gitops-gc/pkg/apis/foreign"
	"open-cluster-management.io/gitops-gc/pkg/evidence"
	"open-cluster-management.io/gitops-gc/pkg/orphan"
	"open-cluster-management.io/gitops-gc/pkg/propagation"
)

// Target is a name on the command line: [KIND/][NAMESPACE/]NAME, of a work, an Application or an Orphan.
type Target struct {
	// kind is empty for any.
	kind            orphan.Resource
	namespace, name string
	text            string
}

func (t Target) String() string { return t.text }

// ParseTarget reads a name. Kinds are spelled as kubectl takes and prints them.
func ParseTarget(text string) (Target, error) {
	t, parts := Target{text: text}, strings.Split(text, "/")
	for _, resource := range []orphan.Resource{orphan.Works, orphan.Applications, orphan.Records} {
		plural, group, _ := strings.Cut(string(resource), ".")
		if word := strings.TrimSuffix(strings.ToLower(parts[0]), "."+group); len(parts) > 1 && (word == plural || word+"s" == plural) {
			t.kind, parts = resource, parts[1:]
			break
		}
	}
	if len(parts) > 2 || slices.ContainsFunc(parts, func(part string) bool { return len(validation.IsDNS1123Subdomain(part)) > 0 }) {
		return t, fmt.Errorf("%.300q is not a name: give WORK, CLUSTER/WORK, APPLICATION or NAMESPACE/APPLICATION", text)
	}
	if t.name = parts[len(parts)-1]; len(parts) == 2 {
		t.namespace = parts[0]
	}
	return t, nil
}

func (t Target) mayBe(kind orphan.Resource) bool { return t.kind == "" || t.kind == kind }

// Matches reports whether the target names the work, its Application or its record.
func (t Target) Matches(w *propagation.Work) bool {
	return inNamespace(w, t.namespace) && (t.mayBe(orphan.Works) && t.name == w.Name ||
		t.mayBe(orphan.Applications) && t.name == w.Application.Name ||
		t.mayBe(orphan.Records) && t.name == orphan.RecordName(w).Name)
}

// Find judges the works that the target names and the filter selects. It returns at least one.
func (h *Hub) Find(ctx context.Context, t Target) ([]*evidence.Finding, error) {
	scope, err := h.Scope(ctx)
	if err != nil {
		return nil, err
	}
	t.namespace = cmp.Or(t.namespace, scope.Namespace)
	// Each way costs more than the one before, and the last reads the metadata of every work.
	for _, way := range []func(context.Context, Target) ([]types.NamespacedName, error){h.byWorkName, h.byRecords, h.byScan} {
		keys, err := way(ctx, t)
		if err != nil {
			return nil, err
		}
		slices.SortFunc(keys, func(a, b types.NamespacedName) int { return cmp.Compare(a.String(), b.String()) })
		var findings []*evidence.Finding
		for _, key := range slices.Compact(keys) {
			f, err := h.judge(ctx, key)
			if err != nil {
				return nil, err
			}
			if f != nil && scope.HasWork(f.Work) {
				findings = append(findings, f)
			}
		}
		if len(findings) > 0 {
			return findings, nil
		}
	}
	return nil, h.notFound(ctx, t)
}

func (h *Hub) byWorkName(ctx context.Context, t Target) (keys []types.NamespacedName, err error) {
	if h.complete() || !t.mayBe(orphan.Works) {
		return nil, nil
	}
	var other *metav1.PartialObjectMetadata
	err = each(ctx, h, metadataList(workKind), func(m *metav1.PartialObjectMetadata) {
		if propagation.WorkOf(&m.ObjectMeta) == nil {
			other = m
		} else {
			keys = append(keys, client.ObjectKeyFromObject(m))
		}
	}, client.InNamespace(t.namespace), named(t.name))
	if len(keys) == 0 && other != nil && t.namespace != "" {
		return nil, fmt.Errorf("ManifestWork %s/%s names no hub Application, so gitops-gc leaves it alone", other.Namespace, other.Name)
	}
	return keys, h.Failed(orphan.Works, err)
}

// byRecords takes an Application's old works from a live manager's records, and its current work
// from the Application.
func (h *Hub) byRecords(ctx context.Context, t Target) (keys []types.NamespacedName, err error) {
	if h.complete() || t.kind == orphan.Works || !h.Manager(ctx).Current() {
		return nil, nil
	}
	if h.Load(ctx, orphan.Records); h.Store.Records.Err() != nil {
		return nil, nil //nolint:nilerr // The scan needs no records.
	}
	for _, r := range h.Store.Records.Select(evidence.Query{}) {
		if t.Matches(&propagation.Work{NamespacedName: r.WorkKey(), UID: r.Work.UID, Application: r.Application}) {
			keys = append(keys, r.WorkKey())
		}
	}
	if t.mayBe(orphan.Applications) {
		var apps []*propagation.Application
		apps, err = h.applications(ctx, t)
		for _, app := range apps {
			if app.Cluster != "" {
				keys = append(keys, app.Work())
			}
		}
	}
	return keys, err
}

// applications returns the hub Applications that the target names.
func (h *Hub) applications(ctx context.Context, t Target) (apps []*propagation.Application, err error) {
	if h.complete() {
		apps = h.Store.Applications.Select(evidence.Query{})
	} else {
		err = each(ctx, h, metadataList(foreign.ApplicationKind), func(m *metav1.PartialObjectMetadata) {
			apps = append(apps, propagation.ApplicationOf(&foreign.Application{ObjectMeta: m.ObjectMeta}))
		}, named(t.name))
	}
	if err = h.Failed(orphan.Applications, err); Absent(err) {
		return nil, nil
	}
	return slices.DeleteFunc(apps, func(app *propagation.Application) bool {
		return app.Name != t.name || !slices.Contains([]string{"", app.Namespace, app.Cluster}, t.namespace)
	}), err
}

func (h *Hub) byScan(ctx context.Context, t Target) (keys []types.NamespacedName, err error) {
	h.Load(ctx, orphan.Works)
	for _, work := range h.Store.Works.Select(evidence.Query{}) {
		if t.Matches(work) {
			keys = append(keys, work.NamespacedName)
		}
	}
	return keys, h.Failed(orphan.Works, h.Store.Works.Err())
}

// notFound says what else the name stands for, where that helps.
func (h *Hub) notFound(ctx context.Context, t Target) error {
	if apps, _ := h.applications(ctx, t); len(apps) > 0 && t.mayBe(orphan.Applications) && h.Filter.Empty() {
		return fmt.Errorf("Application %s exists, but no ManifestWork delivers it", apps[0].NamespacedName) //nolint:staticcheck // A kind's name.
	}
	if records, _ := h.Records(ctx); len(records) > 0 {
		for _, record := range records {
			if work := WorkOf(record); t.Matches(work) && h.Store.Works.Peek(work.NamespacedName) == nil {
				return fmt.Errorf("work %s is gone: %s", work, record.Status.Message)
			}
		}
	}
	if slices.ContainsFunc(h.Store.Works.Select(evidence.Query{}), func(w *propagation.Work) bool { return isSet(w.Set, t.text) }) {
		return fmt.Errorf("%s is an ApplicationSet; list its orphans with: kubectl gitops-gc orphans --set %[1]s", t)
	}
	if !h.Filter.Empty() {
		return fmt.Errorf("no work or Application named %q matches the filters", t)
	}
	return fmt.Errorf("no work or Application is named %q", t)
}
